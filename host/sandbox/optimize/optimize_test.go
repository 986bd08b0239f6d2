package optimize_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"wasmr/host/sandbox/errata"
	"wasmr/host/sandbox/optimize"
	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

var programs = flag.Uint64("programs", 2000, "how many random programs to try")

// moduleOf has a page of memory, and exports functions from an i32 and an i64 to nothing under their numbers.
func moduleOf(bodies ...[]byte) []wasm.Section {
	count := func() []byte { return binary.AppendUvarint(nil, uint64(len(bodies))) }
	exports, code := count(), count()
	for i, body := range bodies {
		exports = binary.AppendUvarint(append(wasm.AppendVector(exports, fmt.Append(nil, i)), 0), uint64(i))
		code = wasm.AppendVector(code, body)
	}
	return []wasm.Section{
		{ID: wasm.TypeSection, Body: []byte{1, 0x60, 2, wasm.I32, wasm.I64, 0}},
		{ID: wasm.FunctionSection, Body: append(count(), make([]byte, len(bodies))...)},
		{ID: wasm.MemorySection, Body: []byte{1, 0, 1}},
		{ID: wasm.ExportSection, Body: exports},
		{ID: wasm.CodeSection, Body: code},
	}
}

// pair is a module in wazero's interpreter, and the same rewritten and compiled.
type pair struct{ plain, rewritten api.Module }

func apply(sections []wasm.Section) { optimize.Apply(sections, optimize.Options{}) }

func newPair(t *testing.T, rewrite func([]wasm.Section), bodies ...[]byte) pair {
	start := func(config wazero.RuntimeConfig, sections []wasm.Section) api.Module {
		runtime := wazero.NewRuntimeWithConfig(t.Context(), config)
		t.Cleanup(func() { _ = runtime.Close(t.Context()) })
		module, err := runtime.Instantiate(t.Context(), wasm.Join(sections))
		if err != nil {
			t.Fatal(err)
		}
		return module
	}
	sections := moduleOf(bodies...)
	rewrite(sections)
	wasm.RewriteBodies(sections[wasm.Find(sections, wasm.CodeSection)].Body, func(i int, body []byte) []byte {
		if i < len(bodies) && bytes.Equal(body, bodies[i]) {
			t.Errorf("function %d was not rewritten", i)
		}
		return body
	})
	errata.Apply(sections)
	return pair{start(wazero.NewRuntimeConfigInterpreter(), moduleOf(bodies...)), start(wazero.NewRuntimeConfig(), sections)}
}

const page = 64 << 10

var noise = func() []byte {
	noise := make([]byte, page)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return noise
}()

// run calls a function, and returns the memory that it leaves.
func run(t *testing.T, module api.Module, function int, x, y uint64) ([]byte, error) {
	module.Memory().Write(0, noise)
	_, err := module.ExportedFunction(fmt.Sprint(function)).Call(t.Context(), x, y)
	memory, _ := module.Memory().Read(0, page)
	return memory, err
}

// check calls a function in both modules. They must both trap, or leave the same memory.
func (p pair) check(t *testing.T, function int, x, y uint64) (trapped bool) {
	want, wantErr := run(t, p.plain, function, x, y)
	got, err := run(t, p.rewritten, function, x, y)
	if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
		t.Fatalf("function %d of %#x and %#x: got %v, want %v; same memory: %v", function, x, y, err, wantErr, bytes.Equal(got, want))
	}
	return err != nil
}

func randomBodies() (bodies [][]byte) {
	for seed := range *programs {
		bodies = append(bodies, randomBody(seed))
	}
	return bodies
}

func TestRandomProgramsComputeTheSame(t *testing.T) {
	bodies := randomBodies()
	p, finished := newPair(t, apply, bodies...), 0
	for function := range bodies {
		p.check(t, function, page-10, 1<<63)
		p.check(t, function, 0, 0)
		if !p.check(t, function, 20, uint64(function)*0x9e3779b97f4a7c15) {
			finished++
		}
	}
	if finished < len(bodies)/2 {
		t.Errorf("only %d programs ran to their end", finished)
	}
}

// These passes are only for Go, which never relies on an access to trap.
func TestUnrolledAndNarrowedProgramsComputeTheSame(t *testing.T) {
	unrolled := 0
	rewrite := func(sections []wasm.Section) {
		m, _ := ssa.ReadModule(sections)
		m.LowestAddress, m.Slack = 16, 1<<10
		for index := range int64(len(m.Bodies)) {
			f := m.Parse(index)
			f.Connect()
			f.ForwardLoads()
			f.Simplify()
			f.Narrow()
			if f.Unroll(1000) {
				f.Unroll(1000)
				f.Simplify()
				unrolled++
			}
			f.CopyTails()
			m.Bodies[index] = f.Encode()
		}
		m.Save()
	}
	bodies := randomBodies()
	p := newPair(t, rewrite, bodies...)
	for function := range bodies {
		for _, x := range []uint64{0, 20} {
			if _, err := run(t, p.plain, function, x, x<<59); err == nil {
				p.check(t, function, x, x<<59)
			}
		}
	}
	if unrolled < len(bodies)/10 {
		t.Errorf("only %d programs had a loop", unrolled)
	}
}

func TestCopyAndFillOfEveryLength(t *testing.T) {
	// The second parameter holds the length above the source, or the byte.
	operands := []byte{0, wasm.LocalGet, 0, wasm.LocalGet, 1, wasm.I32Wrap, wasm.LocalGet, 1, wasm.I64Const, 32, wasm.I64ShrU, wasm.I32Wrap, wasm.Misc}
	p := newPair(t, apply, append(bytes.Clone(operands), 10, 0, 0, wasm.End), append(operands, 11, 0, wasm.End))
	for n := range uint64(200) {
		places := []uint64{0, 1000, 1001, 1000 + n/2, page - n, page - n + 1, 1<<32 - 1}
		for _, to := range places {
			for _, from := range places {
				p.check(t, 0, to, n<<32|from)
			}
			p.check(t, 1, to, n<<32|0x1a5)
			p.check(t, 1, to, (1<<32-1-n)<<32)
		}
	}
}

func TestModulesThatAreLeftAlone(t *testing.T) {
	turnedOff, _ := wasm.Sections(optimize.TurnOff(wasm.Join(moduleOf(randomBody(1)))))
	for name, sections := range map[string][]wasm.Section{
		"turned off": turnedOff,
		"another Go": append(moduleOf(randomBody(1)), wasm.Custom("producers", []byte("Go cmd/compile\x08go1.99.0"))),
	} {
		before := wasm.Join(sections)
		optimize.Apply(sections, optimize.Options{})
		if !bytes.Equal(wasm.Join(sections), before) {
			t.Errorf("%s: it was rewritten", name)
		}
	}
}

// FuzzApply passes any bytes as a function, in a module from Go and in one from another compiler.
func FuzzApply(f *testing.F) {
	f.Add(randomBody(1))
	f.Add([]byte("\x01\x01\x7f\x23\x00\x21\x01\x02\x40\x03\x40\x02\x40\x02\x40\x20\x00\x0e\x01\x00\x01\x0b\x41\x01\x21\x00\x0c\x01\x0b\x0b\x00\x0b\x41\x01\x0b"))
	f.Fuzz(func(t *testing.T, body []byte) {
		fromGo := append(moduleOf(body), wasm.Custom("producers", []byte("Go cmd/compile\x08go1.26.8")),
			wasm.Section{ID: wasm.GlobalSection, Body: []byte("\x03\x7f\x01\x41\x00\x0b\x7e\x01\x42\x00\x0b\x7e\x01\x42\x00\x0b")})
		fromGo[0].Body = []byte{1, 0x60, 1, wasm.I32, 1, wasm.I32}
		for _, sections := range [][]wasm.Section{moduleOf(body), fromGo} {
			optimize.Apply(sections, optimize.Options{})
			if after, err := wasm.Sections(wasm.Join(sections)); err != nil || len(after) != len(sections) {
				t.Fatal(len(after), err)
			}
		}
	})
}
