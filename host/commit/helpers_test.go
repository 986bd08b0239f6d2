package commit

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/host/output"
	"wasmr/internal/expect"
)

// tree returns the files under dir with their contents, or nil if there is no dir.
func tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	if _, err := os.Lstat(dir); os.IsNotExist(err) {
		return nil
	}
	files := map[string]string{}
	expect.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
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

func write(t testing.TB, p *output.Parts, path string, values ...any) {
	t.Helper()
	var records bytes.Buffer
	expect.NoError(t, msgpack.NewEncoder(&records).EncodeMulti(values...))
	n, err := p.Write(path, records.Bytes())
	if err != nil || n != len(values)/2 {
		t.Fatalf("wrote %d of %d records: %v", n, len(values)/2, err)
	}
}
