package script

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAPythonBundleHoldsCodeAndNothingThatLiesBesideIt(t *testing.T) {
	tree := fstest.MapFS{}
	for name, content := range map[string]string{
		"main.py":   "\ufeffimport os, first as f\ndef later():\n    from pkg.inner import x\n",
		"first.py":  "if True: import loose.second\r\n",
		"unused.py": "", "pkg/__init__.py": "", "pkg/table.csv": "", "pkg/fast.so": "native", "pkg/__pycache__/old.pyc": "", "pkg/.env": "",
		"loose/second.py": "", "loose/input.csv": "", ".env": "", "first.csv": "", "data/input.csv": "", "out/part-0": "",
		"venv/pyvenv.cfg": "", "venv/tool.py": "", "wasmr-sdk/x.py": "",
		"wasmr-packages/six.py": "", "wasmr-packages/__pycache__/six.pyc": "",
	} {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	dir := filepath.Join(t.TempDir(), "a [job]")
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	const imported = "first.py loose/second.py main.py pkg/__init__.py pkg/fast.so pkg/table.csv "
	const installed = "wasmr-packages/__pycache__/six.pyc wasmr-packages/six.py"
	for path, want := range map[string]string{"main.py": imported + installed, ".": imported + "unused.py " + installed} {
		source, err := Read(filepath.Join(dir, path))
		got := strings.Join(slices.Sorted(maps.Keys(source.files)), " ")
		if err != nil || got != want || len(source.files["pkg/fast.so"]) > 0 {
			t.Errorf("%s: got %s, %v\nwant %s", path, got, err, want)
		}
	}
}
