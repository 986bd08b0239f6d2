package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
	"github.com/tetratelabs/wazero/sys"

	"wasmr/abi"
)

// Trap is the end of a guest that did not finish.
type Trap struct {
	Err   error  // from the Host, or ErrMemory, ErrStack, an ExitError or a Fault
	Stack string // function names, innermost first
}

func (t *Trap) Error() string { return t.Err.Error() }
func (t *Trap) Unwrap() error { return t.Err }

// ErrStack says that a guest recursed too deeply.
var ErrStack = errors.New("stack overflow: the plugin recursed past the sandbox's fixed limit of about 50 MB of call stack")

// ExitError is a guest's non-zero exit status.
type ExitError uint32

func (e ExitError) Error() string { return fmt.Sprintf("the plugin exited with status %d", uint32(e)) }

// Fault is a trap of WebAssembly's own, or a module's failure to start.
type Fault string

func (f Fault) Error() string { return string(f) }

// hostError carries an error of the Host through wazero, which would fold it into a text.
type hostError struct{ error }

func newTrap(err error, refusedMemory bool) *Trap {
	message, frames, _ := strings.Cut(err.Error(), "\nwasm stack trace:\n")
	frames, _, _ = strings.Cut(frames, "\n\n")
	var names []string
	for frame := range strings.Lines(frames) {
		if end := strings.LastIndex(frame, "("); end > 0 {
			// Several results are in brackets too.
			frame, _, _ = strings.Cut(frame[:end], "(i32")
			names = append(names, strings.TrimSpace(frame))
		}
	}
	t := &Trap{Stack: formatStack(names)}
	if fromHost, ok := errors.AsType[hostError](err); ok {
		t.Err = fromHost.error
	} else if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		t.Err = ExitError(exit.ExitCode())
	} else if strings.HasSuffix(message, "stack overflow") {
		t.Err = ErrStack
	} else {
		t.Err = Fault(strings.Replace(message, "wasm error: ", "the plugin trapped: ", 1))
	}
	if refusedMemory {
		t.Err = fmt.Errorf("%w (%w)", ErrMemory, t.Err)
	}
	return t
}

// rewriterFrames are functions that goopt adds, which mean nothing to a plugin's author.
var rewriterFrames = []string{"wasmr_enter", "wasmr_call"}

// formatStack takes wazero's names, which are MODULE.FUNCTION.
func formatStack(names []string) string {
	var lines []string
	for _, name := range names {
		if strings.HasPrefix(name, abi.Module+".") {
			continue
		}
		if _, function, ok := strings.Cut(name, ".wasm."); ok {
			name = function
		}
		name = strings.TrimPrefix(name, ".")
		if !slices.Contains(rewriterFrames, name) {
			lines = append(lines, demangle.Filter(name, demangle.NoTemplateParams))
		}
	}
	return strings.Join(lines, "\n")
}
