package sandbox

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// blob is read-only bytes, which are a mapping of file if they come from the cache.
type blob struct {
	bytes []byte
	file  *os.File
}

func openBlob(path string) (blob, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return blob{}, nil
	} else if err != nil {
		return blob{}, err
	}
	var bytes []byte
	info, err := file.Stat()
	if err == nil {
		bytes, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	}
	if err != nil {
		return blob{}, errors.Join(err, file.Close())
	}
	return blob{bytes, file}, nil
}

func (b blob) close() {
	if b.file != nil {
		_ = unix.Munmap(b.bytes)
		_ = b.file.Close()
	}
}

// isAt reports whether path names the blob's file.
func (b blob) isAt(path string) bool {
	held, err := b.file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(held, named)
}
