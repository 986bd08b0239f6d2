//go:build !wasm

package mr

// gcPacer leaves a native process's heap to Go.
type gcPacer struct{}

func (*gcPacer) limitTo(int64) {}
func (*gcPacer) before(int)    {}
