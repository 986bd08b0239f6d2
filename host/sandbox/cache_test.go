package sandbox_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"wasmr/host/sandbox"
	"wasmr/host/sandbox/wasmfile"
	"wasmr/internal/expect"
)

// withData returns a module of one page that runs some code, and exits with the sum of its bytes at 16, 17 and 18.
func withData(code string, data ...wasmfile.Section) []byte {
	const sum = "\x41\x10\x2d\x00\x00" + "\x41\x11\x2d\x00\x00\x6a" + "\x41\x12\x2d\x00\x00\x6a"
	sections := []wasmfile.Section{
		{ID: wasmfile.TypeSection, Body: []byte("\x01\x60\x00\x01\x7f")},
		{ID: wasmfile.FunctionSection, Body: []byte("\x01\x00")},
		{ID: wasmfile.MemorySection, Body: []byte("\x01\x00\x01")},
		{ID: wasmfile.ExportSection, Body: []byte("\x02\x06memory\x02\x00\x06_start\x00\x00")},
	}
	last := len(data) - 1
	sections = append(sections, data[:last]...)
	body := wasmfile.AppendVector([]byte{1}, []byte("\x00"+code+sum+"\x0b"))
	return wasmfile.Join(append(sections, wasmfile.Section{ID: wasmfile.CodeSection, Body: body}, data[last]))
}

func segments(body string) wasmfile.Section {
	return wasmfile.Section{ID: wasmfile.DataSection, Body: []byte(body)}
}

func TestDataIsTheSameFromTheCache(t *testing.T) {
	const copySegmentTo16 = "\x41\x10\x41\x00\x41\x02\xfc\x08\x00\x00"
	countOfOne := wasmfile.Section{ID: wasmfile.DataCountSection, Body: []byte{1}}
	for name, c := range map[string]struct {
		module []byte
		want   error
	}{
		"with a gap":  {withData("", segments("\x02"+"\x00\x41\x12\x0b\x01\x07"+"\x00\x41\x10\x0b\x01\x20")), sandbox.ExitError(0x27)},
		"overlapping": {withData("", segments("\x02"+"\x00\x41\x10\x0b\x03\x01\x02\x04"+"\x00\x41\x11\x0b\x01\x00")), sandbox.ExitError(5)},
		"far apart":   {withData("", segments("\x02"+"\x00\x41\x10\x0b\x01\x09"+"\x00\x41\xff\xff\x03\x0b\x01\x01")), sandbox.ExitError(9)},
		"at a sum":    {withData("", segments("\x01"+"\x00\x41\x0f\x41\x03\x6a\x0b\x02\x06\x01")), sandbox.ExitError(6)},
		"passive":     {withData(copySegmentTo16, countOfOne, segments("\x01"+"\x01\x02\x03\x08")), sandbox.ExitError(11)},
	} {
		t.Run(name, func(t *testing.T) {
			cache := t.TempDir()
			for _, source := range []string{"compiled", "cached"} {
				if _, err := run(t, load(t, c.module, cache), sandbox.Env{}); !errors.Is(err, c.want) {
					t.Errorf("%s: got %v, want %v", source, err, c.want)
				}
			}
		})
	}
}

func TestDataOutsideTheMemoryIsAFault(t *testing.T) {
	module, cache := withData("", segments("\x01"+"\x00\x41\xff\xff\x03\x0b\x02\x01\x01")), t.TempDir()
	for _, source := range []string{"compiled", "cached"} {
		_, err := run(t, load(t, module, cache), sandbox.Env{})
		if _, isFault := errors.AsType[sandbox.Fault](err); !isFault {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestACachedModuleIsNotReadAgain(t *testing.T) {
	module, cache := counter(t), t.TempDir()
	load(t, module, cache)
	m, err := sandbox.Load(filepath.Join(t.TempDir(), "absent"), sandbox.Hash(module), sandbox.Options{CacheDir: cache})
	expect.NoError(t, err)
	defer m.Close()
	startsFromItsImage(t, m)
}

// wazero's name for machine code depends on the processor.
func TestMachineCodeOfAnotherProcessorIsCompiledAgain(t *testing.T) {
	module, cache := counter(t), t.TempDir()
	load(t, module, cache)
	files, err := filepath.Glob(filepath.Join(cache, "*", "wazero-*", "*"))
	if err != nil || len(files) != 1 {
		t.Fatalf("want one file of machine code, got %q, %v", files, err)
	}
	expect.NoError(t, os.Rename(files[0], files[0]+"0"))
	for range 2 {
		startsFromItsImage(t, load(t, module, cache))
	}
}
