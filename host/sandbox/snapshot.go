package sandbox

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/tetratelabs/wazero"

	"wasmr/host/sandbox/errata"
	"wasmr/host/sandbox/wasmfile"
)

// Snapshot makes an interpreter: a module that starts with the memory that its export "initialize"
// leaves, and that has the files of library, an Archive. Globals are not kept, so "initialize" must
// leave them as it found them, as C does, and return the address below which memory is only stack.
func Snapshot(module, library []byte, log io.Writer) ([]byte, error) {
	sections, err := wasmfile.Sections(module)
	if err != nil {
		return nil, err
	}
	memory, err := initialize(slices.Clone(sections), library, log)
	if err != nil {
		return nil, err
	}
	sections = slices.DeleteFunc(sections, func(s wasmfile.Section) bool {
		return s.ID == wasmfile.DataSection || s.ID == wasmfile.DataCountSection
	})
	for i, s := range sections {
		if s.ID == wasmfile.MemorySection {
			oneWithNoMaximum := []byte{1, 0}
			sections[i].Body = binary.AppendUvarint(oneWithNoMaximum, uint64(len(memory)/wasmPage))
		}
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression))
	if err != nil {
		return nil, err
	}
	sections = append(sections,
		wasmfile.Custom(imageSection, encoder.EncodeAll(imageOf(memory), nil)),
		wasmfile.Custom(librarySection, encoder.EncodeAll(library, nil)))
	return wasmfile.Join(sections), nil
}

// initialize returns a module's memory after its start-up.
func initialize(sections []wasmfile.Section, library []byte, log io.Writer) ([]byte, error) {
	ctx := context.Background()
	errata.Apply(sections)
	m, err := compile(compileContext(), &prepared{code: wasmfile.Join(sections), library: blob{bytes: library}}, "")
	if err != nil {
		return nil, err
	}
	defer m.Close()
	config := wazero.NewModuleConfig().WithStartFunctions().WithStdout(log).WithStderr(log).WithFSConfig(m.mounts(nil))
	guest, err := m.runtime.InstantiateModule(ctx, m.compiled, config)
	if err != nil {
		return nil, err
	}
	start := guest.ExportedFunction("initialize")
	if start == nil {
		return nil, errors.New(`the module exports no "initialize"`)
	}
	stackTop, err := start.Call(ctx)
	if err != nil {
		return nil, err
	}
	memory, _ := guest.Memory().Read(0, guest.Memory().Size())
	clear(memory[:uint32(stackTop[0])])
	return slices.Clone(memory), nil
}

func imageOf(memory []byte) []byte {
	first := (len(memory) - len(bytes.TrimLeft(memory, "\x00"))) / wasmPage
	last := len(bytes.TrimRight(memory, "\x00")) / wasmPage
	pages := memory[first*wasmPage : min((last+1)*wasmPage, len(memory))]
	return joinImage(uint64(first*wasmPage), pages)
}
