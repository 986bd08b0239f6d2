//go:build !wasm

package mr

// collector leaves a native process's heap to Go.
type collector struct{}

func (*collector) limitTo(int64) {}
func (*collector) before(int)    {}
