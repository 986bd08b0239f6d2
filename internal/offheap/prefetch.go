//go:build amd64 || arm64

package offheap

import "unsafe"

// Prefetch starts to bring the memory at p into cache. Unlike a load, it lets other work go on meanwhile.
//
//go:noescape
func Prefetch(p unsafe.Pointer)

// PrefetchEach is Prefetch for size bytes from each offset in b. They may reach past its end.
//
//go:noescape
func PrefetchEach(b []byte, offsets []uint32, size int)
