package output

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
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

// tree returns the files under dir with their contents, or nil if there is no dir.
func tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	if _, err := os.Lstat(dir); os.IsNotExist(err) {
		return nil
	}
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

func wantTree(t testing.TB, dir string, want map[string]string) {
	t.Helper()
	if got := tree(t, dir); !reflect.DeepEqual(got, want) {
		t.Fatalf("%s holds %q, want %q", dir, got, want)
	}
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
	data, err := os.ReadFile(filepath.Join(dir, files[0].Name))
	must(t, err)
	if int64(len(data)) != files[0].Size {
		t.Fatalf("the part has %d bytes, and is listed with %d", len(data), files[0].Size)
	}
	return data, nil
}
