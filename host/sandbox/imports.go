package sandbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"wasmr/abi"
	"wasmr/host/worker/shared"
)

// Host answers a guest's calls, as docs/abi.md describes them. Slices are the guest's memory, valid
// only during the call. An error ends the guest.
type Host interface {
	Task() []byte
	Next(buf []byte) (int, error)
	Emit(batch []byte) error
	EmitTo(path string, batch []byte) error
	// MayMatch writes the indexes of the keys whose records a join may want, and counts them. It returns -1
	// if it will never rule one out.
	MayMatch(keys, kept []byte) int
	Report(message []byte) error
	Read(side int, offset int64, buf []byte) (int, error)
	Position() ([]byte, error)
}

// ErrABI wraps a guest's breaches of the ABI.
var ErrABI = errors.New("the plugin broke the ABI")

// maxSpan keeps sizes positive as the guest's i32, and bounds the host's work in one call.
const maxSpan = 1 << 30

type instanceKey struct{}

type instance struct {
	host     Host
	cursor   shared.Cursor
	memory   *linearMemory
	attached bool

	readClock func()
	profile   Profile
}

func (in *instance) span(ptr, size uint64) []byte {
	start, n := int64(uint32(ptr)), int64(uint32(size))
	if start+n > in.memory.size {
		Abort(fmt.Errorf("%w: %d bytes at %d are outside its memory", ErrABI, n, start))
	}
	if n > maxSpan {
		Abort(fmt.Errorf("%w: a buffer is over the fixed limit of 1 GiB", ErrABI))
	}
	return in.memory.mapping[start : start+n : start+n]
}

// answer returns the size of a message, and writes it if it fits.
func (in *instance) answer(message []byte, ptr, capacity uint64) uint64 {
	if buf := in.span(ptr, capacity); len(message) <= len(buf) {
		copy(buf, message)
	}
	return uint64(len(message))
}

func (in *instance) attach(ptr uint64) {
	in.span(ptr, 8) // checks the bounds
	if in.attached || ptr%8 != 0 {
		Abort(fmt.Errorf("%w: the cursor must be aligned to 8 bytes, and named once", ErrABI))
	}
	in.attached = true
	in.memory.noteShared(int(uint32(ptr)))
	check(in.cursor.Attach(in.memory.mapping, int(uint32(ptr))))
}

// Abort ends the guest from within one of its calls. A panic is wazero's way to do that.
func Abort(err error) { panic(hostError{err}) }

func check(err error) {
	if err != nil {
		Abort(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func instantiateABI(runtime wazero.Runtime) error {
	const i32, i64 = api.ValueTypeI32, api.ValueTypeI64
	type types = []api.ValueType
	builder := runtime.NewHostModuleBuilder(abi.Module)
	export := func(name string, params, results types, call func(in *instance, stack []uint64)) {
		builder.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(ctx context.Context, stack []uint64) {
			in := ctx.Value(instanceKey{}).(*instance)
			if in.host == nil {
				Abort(fmt.Errorf("%w: it is a plugin, and was run as a plain command", ErrABI))
			}
			call(in, stack)
		}), params, results).Export(name)
	}
	export("task", types{i32, i32}, types{i32}, func(in *instance, s []uint64) {
		s[0] = in.answer(in.host.Task(), s[0], s[1])
	})
	export("cursor", types{i32}, nil, func(in *instance, s []uint64) { in.attach(s[0]) })
	export("next", types{i32, i32}, types{i32}, func(in *instance, s []uint64) {
		s[0] = api.EncodeI32(int32(must(in.host.Next(in.span(s[0], s[1])))))
	})
	export("emit", types{i32, i32}, nil, func(in *instance, s []uint64) { check(in.host.Emit(in.span(s[0], s[1]))) })
	export("emit_to", types{i32, i32, i32, i32}, nil, func(in *instance, s []uint64) {
		path := in.span(s[0], s[1])
		check(in.host.EmitTo(string(path[:min(len(path), abi.MaxMessage)]), in.span(s[2], s[3])))
	})
	export("may_match", types{i32, i32, i32}, types{i32}, func(in *instance, s []uint64) {
		count := min(uint64(uint32(s[1])), maxSpan/4) // so that too many keys cannot wrap around to few
		s[0] = api.EncodeI32(int32(in.host.MayMatch(in.span(s[0], 8*count), in.span(s[2], 4*count))))
	})
	export("report", types{i32, i32}, nil, func(in *instance, s []uint64) { check(in.host.Report(in.span(s[0], s[1]))) })
	export("read", types{i32, i64, i32, i32}, types{i32}, func(in *instance, s []uint64) {
		s[0] = uint64(must(in.host.Read(int(uint32(s[0])), int64(s[1]), in.span(s[2], s[3]))))
	})
	export("position", types{i32, i32}, types{i32}, func(in *instance, s []uint64) {
		s[0] = in.answer(must(in.host.Position()), s[0], s[1])
	})
	_, err := builder.Instantiate(context.Background())
	return err
}
