package sandbox

import (
	"context"
	"slices"
	"sync"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// tracedFrames is how much of a stack a Tracer shows.
const tracedFrames = 30

// Tracer follows a guest's calls, so that another goroutine can see where it is stuck. wazero has
// no other way to look at a running guest's stack. It makes the guest very slow.
type Tracer struct {
	mu    sync.Mutex
	calls []api.FunctionDefinition
}

// LoadTraced is Load for a module whose calls t follows.
func LoadTraced(path, hash string, t *Tracer) (*Module, error) {
	parts, err := prepareTraced(path, hash)
	if err != nil {
		return nil, err
	}
	factory := experimental.FunctionListenerFactoryFunc(func(api.FunctionDefinition) experimental.FunctionListener { return t })
	return compile(experimental.WithFunctionListenerFactory(context.Background(), factory), parts, "")
}

// Before is called by wazero as a function starts.
func (t *Tracer) Before(_ context.Context, _ api.Module, f api.FunctionDefinition, _ []uint64, _ experimental.StackIterator) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calls = append(t.calls, f)
}

// After is called by wazero as a function returns.
func (t *Tracer) After(context.Context, api.Module, api.FunctionDefinition, []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calls = t.calls[:max(len(t.calls)-1, 0)]
}

// Abort is called by wazero as a trap unwinds a function.
func (t *Tracer) Abort(context.Context, api.Module, api.FunctionDefinition, error) {}

// Stack returns the functions that the guest is in, innermost first.
func (t *Tracer) Stack() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var names []string
	for _, f := range slices.Backward(t.calls[max(len(t.calls)-tracedFrames, 0):]) {
		names = append(names, f.DebugName())
	}
	return formatStack(names)
}
