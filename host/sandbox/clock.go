package sandbox

import (
	"context"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// watchingClock returns a context in which to compile WASI, so that Env.ReadClock is called.
// A listener is the only place from which wazero shows who is calling.
func watchingClock() context.Context {
	return experimental.WithFunctionListenerFactory(context.Background(),
		experimental.FunctionListenerFactoryFunc(func(f api.FunctionDefinition) experimental.FunctionListener {
			if f.Name() != "clock_time_get" {
				return nil
			}
			return experimental.FunctionListenerFunc(beforeClock)
		}))
}

func beforeClock(ctx context.Context, _ api.Module, _ api.FunctionDefinition, params []uint64, stack experimental.StackIterator) {
	const wallClock = 0
	in, _ := ctx.Value(instanceKey{}).(*instance)
	if in == nil || in.readClock == nil || uint32(params[0]) != wallClock || fromGoCollector(stack) {
		return
	}
	in.readClock()
}

// fromGoCollector reports whether the caller is Go's runtime, which notes the time of each collection.
func fromGoCollector(stack experimental.StackIterator) bool {
	const depth = 6 // from WASI, through time.now
	for range depth {
		if !stack.Next() {
			break
		}
		if stack.Function().Definition().Name() == "runtime.gcMarkTermination" {
			return true
		}
	}
	return false
}
