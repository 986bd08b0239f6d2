package sandbox_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"wasmr/abi"
	"wasmr/host/sandbox"
	"wasmr/host/sandbox/wasmfile"
	"wasmr/host/worker/shared"
	"wasmr/internal/expect"
)

// untidy names a cursor and grows its memory. It exits with the sum of four bytes, each of which it then sets.
func untidy() []byte {
	const cursor, besideIt, inFirstPage, inGrownPage = "\x41\x08", "\x41\x20", "\x41\x80\x80\x03", "\x41\x80\x80\x05"
	const call, grow, load, add, storeOne = "\x10\x00", "\x41\x01\x40\x00\x1a", "\x2d\x00\x00", "\x6a", "\x41\x01\x3a\x00\x00"
	code := "\x00" + cursor + call + grow + "\x41\x00"
	for _, address := range []string{cursor, besideIt, inFirstPage, inGrownPage} {
		code += address + load + add + address + storeOne
	}
	imports := append(wasmfile.AppendVector([]byte{1}, []byte(abi.Module)), "\x06cursor\x00\x01"...)
	return wasmfile.Join([]wasmfile.Section{
		{ID: wasmfile.TypeSection, Body: []byte("\x02\x60\x00\x01\x7f\x60\x01\x7f\x00")},
		{ID: wasmfile.ImportSection, Body: imports},
		{ID: wasmfile.FunctionSection, Body: []byte("\x01\x00")},
		{ID: wasmfile.MemorySection, Body: []byte("\x01\x00\x01")},
		{ID: wasmfile.ExportSection, Body: []byte("\x02\x06memory\x02\x00\x06_start\x00\x01")},
		{ID: wasmfile.CodeSection, Body: wasmfile.AppendVector([]byte{1}, []byte(code+"\x0b"))},
	})
}

func TestAnInstanceSeesNothingOfAnEarlierOne(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "status"))
	expect.NoError(t, err)
	defer func() { expect.NoError(t, file.Close()) }()
	status, err := shared.New(file)
	expect.NoError(t, err)
	defer status.Close()

	m := load(t, untidy(), t.TempDir())
	var uncalled struct{ sandbox.Host }
	run := func(nested bool) shared.Cursor {
		cursor := status.Enter(nested)
		expect.NoError(t, m.Run(uncalled, sandbox.Env{Cursor: cursor, Memory: &sandbox.Allowance{Bytes: allowance}, Log: io.Discard}))
		return cursor
	}
	run(false)
	first := run(false)
	run(true)
	if first.Value() != 1 {
		t.Errorf("a later instance changed a cursor to %d", first.Value())
	}
}
