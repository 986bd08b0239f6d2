package ssa

import "sync"

// A module has millions of values, and each lives only while its function is rewritten. So the next function
// reuses their memory, which spares the collector.
var valueChunks, blockChunks sync.Pool

const chunkSize = 16

// Release ends the life of a function.
func (f *Func) Release() {
	f.values.release(&valueChunks)
	f.blocks.release(&blockChunks)
}

// arena hands out the zeroed values or blocks of one function.
type arena[T any] struct {
	chunks []*[chunkSize]T
	free   []T
}

func (a *arena[T]) take(pool *sync.Pool) *T {
	if len(a.free) == 0 {
		chunk, reused := pool.Get().(*[chunkSize]T)
		if !reused {
			chunk = new([chunkSize]T)
		}
		a.chunks, a.free = append(a.chunks, chunk), chunk[:]
	}
	next := &a.free[0]
	a.free = a.free[1:]
	return next
}

func (a *arena[T]) release(pool *sync.Pool) {
	for _, chunk := range a.chunks {
		clear(chunk[:])
		pool.Put(chunk)
	}
	*a = arena[T]{}
}
