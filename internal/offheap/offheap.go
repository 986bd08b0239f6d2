// Package offheap maps memory that the garbage collector neither scans nor counts, and that is
// resident only once touched.
package offheap

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// HugePage is the size of a huge page, where there are any.
const HugePage = 2 << 20

const (
	protection = unix.PROT_READ | unix.PROT_WRITE
	flags      = unix.MAP_PRIVATE | unix.MAP_ANON | unix.MAP_NORESERVE
)

// Map returns size zeroed bytes, on huge pages where the system has them.
func Map(size int) ([]byte, error) {
	// The kernel aligns a mapping for huge pages only if its size is a multiple of theirs.
	rounded := (size + HugePage - 1) &^ (HugePage - 1)
	b, err := unix.Mmap(-1, 0, rounded, protection, flags)
	if err != nil {
		return nil, fmt.Errorf("reserve %d bytes of memory: %w", size, err)
	}
	adviseHugePages(b)
	return b[:size], nil
}

// Renew puts zeroed pages in place of some of those that Map returned, whatever has been mapped there since.
func Renew(pages []byte) error {
	if len(pages) == 0 {
		return nil
	}
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&pages[0]), uintptr(len(pages)), protection, flags|unix.MAP_FIXED)
	if err == nil {
		adviseHugePages(pages)
	}
	return err
}

// Unmap frees what Map returned.
func Unmap(b []byte) { _ = unix.Munmap(b[:cap(b)]) }

// View returns b, which must be aligned for T, as a slice of T. T must hold no pointers.
func View[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}

// Bytes undoes View.
func Bytes[T any](s []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(zero)))
}
