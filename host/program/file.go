package program

import (
	"fmt"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"wasmr/internal/storage"
)

// withContent calls use with a file's bytes, which last as long as the call. It maps the file, since
// copying a large module to the heap takes longer than hashing it.
func withContent(path string, size int64, use func(content []byte) error) (err error) {
	if size == 0 {
		return use(nil)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it is only read
	content, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return &os.PathError{Op: "map", Path: path, Err: err}
	}
	defer func() { _ = unix.Munmap(content) }()

	// Reading past the end of a file that has been cut short meanwhile is a fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = fmt.Errorf("%s %w", path, storage.ErrChanged)
		default:
			panic(cause)
		}
	}()
	return use(content)
}
