package output

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
)

type tuple = []any

// batch encodes keys and values, given in turn.
func batch(values ...any) []byte {
	var b bytes.Buffer
	encoder := msgpack.NewEncoder(&b)
	encoder.UseCompactInts(true)
	encoder.SetSortMapKeys(true)
	if err := encoder.EncodeMulti(values...); err != nil {
		panic(err)
	}
	return b.Bytes()
}

func field(name string, t abi.Type, fields ...abi.Field) abi.Field {
	return abi.Field{Name: name, Type: t, Fields: fields}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

// wantFiles closes p, and compares the contents of its files by their final names.
func wantFiles(t testing.TB, p *Parts, want map[string]string) {
	t.Helper()
	files, err := p.Close()
	must(t, err)
	p.Abort() // which must leave them
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(p.dir, file.Staged()))
		must(t, err)
		text, wanted := want[file.Name]
		if !wanted || string(data) != text {
			t.Fatalf("%s holds %.200q, want %.200q", file.Name, data, want[file.Name])
		}
	}
	if len(files) != len(want) {
		t.Fatalf("there are %d files, want %d", len(files), len(want))
	}
}

func wantNoFiles(t testing.TB, dir string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("%s is left", name)
		}
		return err
	}))
}

// writePart writes batches to a main part, and returns its bytes.
func writePart(t testing.TB, spec Spec, batches ...[]byte) ([]byte, error) {
	t.Helper()
	dir := t.TempDir()
	parts := NewParts(dir, "part-r-00000", spec, true)
	defer parts.Abort()
	for _, records := range batches {
		if _, err := parts.Write("", records); err != nil {
			return nil, err
		}
	}
	files, err := parts.Close()
	must(t, err)
	data, err := os.ReadFile(filepath.Join(dir, files[0].Staged()))
	must(t, err)
	if int64(len(data)) != files[0].Size {
		t.Fatalf("the part has %d bytes, and is listed with %d", len(data), files[0].Size)
	}
	return data, nil
}
