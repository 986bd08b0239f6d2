package routines

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"os/exec"
	"testing"

	"github.com/tetratelabs/wazero"

	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// The tests of packages optimize and goopt cover the other routines, in modules that use them.

func TestTheBinaryIsWhatTheTextAssemblesTo(t *testing.T) {
	const root = "../../../"
	if out, err := exec.Command(root+"scripts/tools.sh", "wabt").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	want, err := exec.Command(root+".tools/wabt/bin/wat2wasm", "--debug-names", "--output=-", "routines.wat").Output()
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(assembled, want) {
		t.Error("routines.wasm is out of date: run go generate")
	}
}

func TestMultiply(t *testing.T) {
	sections, _ := wasm.Sections(assembled)
	m, _ := ssa.ReadModule(sections)
	index, _ := m.Named("__multi3")
	code := wasm.Find(sections, wasm.CodeSection)
	exports := wasm.Section{ID: wasm.ExportSection, Body: []byte{1, 1, 'f', 0, byte(index)}}
	module := wasm.Join(append(sections[:code:code], exports, sections[code]))
	guest, err := wazero.NewRuntime(t.Context()).Instantiate(t.Context(), module)
	if err != nil {
		t.Fatal(err)
	}
	guest.Memory().Grow(1)
	edges := []uint64{0, 1, 1<<32 - 1, 1 << 32, 0x9e3779b97f4a7c15, 1 << 63, 1<<64 - 1}
	for _, x := range edges {
		for _, y := range edges {
			for _, highs := range [][2]uint64{{0, 0}, {1<<64 - 1, 0}, {0, 3}, {x, y}} {
				_, err := guest.ExportedFunction("f").Call(t.Context(), 0, x, highs[0], y, highs[1])
				high, low := bits.Mul64(x, y)
				want := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, low), high+x*highs[1]+y*highs[0])
				if got, _ := guest.Memory().Read(0, 16); err != nil || !bytes.Equal(got, want) {
					t.Errorf("%#x and %#x with high halves %#x: got %x, %v; want %x", x, y, highs, got, err, want)
				}
			}
		}
	}
}
