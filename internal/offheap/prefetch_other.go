//go:build !amd64 && !arm64

package offheap

import "unsafe"

// Prefetch does nothing on this processor.
func Prefetch(unsafe.Pointer) {}

// PrefetchEach does nothing on this processor.
func PrefetchEach([]byte, []uint32, int) {}
