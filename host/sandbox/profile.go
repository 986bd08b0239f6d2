package sandbox

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"wasmr/host/sandbox/sampling"
)

// Profile is the time that guests spent under each stack. A stack is its frames, innermost first,
// each on a line: a function's name and, for a script, a tab and its file.
type Profile map[string]time.Duration

const (
	sampleEvery = 2 * time.Millisecond
	// A guest chooses its own stacks, so these bound what it can make the host hold.
	maxStacks     = 20_000
	maxStackBytes = 4 << 10
	otherStacks   = "(other stacks)"
)

// Add adds time to a stack.
func (p Profile) Add(stack string, spent time.Duration) {
	if _, known := p[stack]; !known && len(p) >= maxStacks {
		stack = otherStacks
	}
	p[stack] += spent
}

// listeningForSamples returns a context in which to compile a module that sampling has rewritten.
func listeningForSamples(ctx context.Context) context.Context {
	return experimental.WithFunctionListenerFactory(ctx,
		experimental.FunctionListenerFactoryFunc(func(f api.FunctionDefinition) experimental.FunctionListener {
			if !slices.Contains(f.ExportNames(), sampling.RecordFunction) {
				return nil
			}
			return experimental.FunctionListenerFunc(recordSample)
		}))
}

func recordSample(ctx context.Context, guest api.Module, _ api.FunctionDefinition, params []uint64, frames experimental.StackIterator) {
	in, _ := ctx.Value(instanceKey{}).(*instance)
	if in == nil || in.profile == nil {
		return
	}
	var stack string
	if address := uint32(params[1]); address != 0 {
		stack = scriptStack(guest.Memory(), address)
	} else {
		stack = moduleStack(frames)
	}
	in.profile.Add(stack[:min(len(stack), maxStackBytes)], time.Duration(uint32(params[0]))*time.Microsecond)
}

func scriptStack(memory api.Memory, address uint32) string {
	text, _ := memory.Read(address, min(maxStackBytes, memory.Size()-min(address, memory.Size())))
	text, _, _ = bytes.Cut(text, []byte{0})
	if len(text) == 0 {
		return "(the runtime, between calls of the script)"
	}
	return strings.TrimSuffix(string(text), "\n")
}

func moduleStack(frames experimental.StackIterator) string {
	const added = 2 // the frames of the functions that take the sample
	var names []string
	for depth := 0; frames.Next(); depth++ {
		if depth >= added {
			names = append(names, frames.Function().Definition().DebugName())
		}
	}
	return formatStack(names)
}

// askForSamples has a guest take a sample now and then, until stop is called.
func askForSamples(guest api.Module) (stop func()) {
	due, sampled := guest.ExportedGlobal(sampling.DueGlobal).(api.MutableGlobal)
	if !sampled {
		return func() {}
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(sampleEvery)
		defer ticker.Stop()
		for last := time.Now(); ; {
			select {
			case <-stopping:
				return
			case <-ticker.C:
				now := time.Now()
				due.Set(uint64(min(now.Sub(last).Microseconds(), math.MaxInt32)))
				last = now
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
