//go:build interop

// Package released checks that the plugins of the first release still run: both as that release
// built them, and built from its sources with today's SDKs.
package released

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const release = "9df3fe4"

// arguments runs each example on the release's own sample data.
var arguments = map[string]string{
	"bystation": "weather.txt",
	"dedup":     "documents.jsonl",
	"enrich":    "sales.csv --file countries=countries.tsv",
	"flow":      "flow.txt",
	"grep":      "text -p pattern=frost|^gulls",
	"join":      "-i orders=orders.tsv -i customers=customers.tsv",
	"maxtemp":   "weather.txt",
	"meanmax":   "weather.txt",
	"pack":      "text",
	"pagerank":  "links.txt",
	"profit":    "profit.txt",
	"sessions":  "clicks.tsv",
	"sort":      "text",
	"stats":     "temperatures.txt",
	"sum":       "-p last=100000",
	"tfidf":     "text",
	"topn":      "text -p n=5",
	"wordcount": "text",
}

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, &stderr)
	}
	return string(out)
}

// trees returns today's checkout, a built copy of the release, and a copy of the release whose
// examples are built with today's SDKs.
func trees(t *testing.T) (today, released, rebuilt string) {
	today, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	run(t, today, "make", "bin/wasmr")
	run(t, today, "scripts/tools.sh", "rust", "clang")
	released, rebuilt = t.TempDir(), t.TempDir()
	for _, tree := range []string{released, rebuilt} {
		run(t, today, "sh", "-c", `git archive "$1" | tar -x -C "$2" && ln -s "$PWD/.tools" "$2/.tools"`, "sh", release, tree)
	}
	run(t, released, "make", "examples")
	run(t, today, "sh", "-c", `rm -r "$1/abi" "$1/sdk" && git ls-files -co --exclude-standard abi sdk go.mod go.sum | tar -c -T - | tar -x -C "$1"`, "sh", rebuilt)
	goExamples, _ := filepath.Glob(filepath.Join(released, "bin/examples/go/*.wasm"))
	targets := []string{"make", "rust-examples", "c-examples", "assemblyscript-examples"}
	for _, path := range goExamples {
		targets = append(targets, "bin/examples/go/"+filepath.Base(path))
	}
	run(t, rebuilt, targets...)
	return today, released, rebuilt
}

// answer returns the lines of all that a job writes, named outputs too, in order.
func answer(t *testing.T, binary, plugin, data string) []string {
	out := filepath.Join(t.TempDir(), "out")
	name := strings.TrimSuffix(filepath.Base(plugin), ".wasm")
	run(t, data, slices.Concat([]string{binary, "submit", plugin, "-o", out}, strings.Fields(arguments[name]))...)
	cat := []string{binary, "cat"}
	if name == "pack" { // its values hold line breaks
		cat = append(cat, "--format", "jsonl")
	}
	return slices.Sorted(strings.Lines(run(t, data, append(cat, out)...)))
}

func TestReleasedPluginsStillRun(t *testing.T) {
	t.Setenv("WASMR_HISTORY", t.TempDir())
	t.Setenv("WASMR_CACHE", t.TempDir())
	today, released, rebuilt := trees(t)
	plugins, _ := filepath.Glob(filepath.Join(released, "bin/examples/*/*.wasm"))
	if len(plugins) < len(arguments) {
		t.Fatalf("the release built only %q", plugins)
	}
	data := filepath.Join(released, "examples/data")
	for _, plugin := range plugins {
		name := strings.TrimPrefix(plugin, released+"/")
		t.Run(strings.TrimPrefix(name, "bin/examples/"), func(t *testing.T) {
			want := answer(t, filepath.Join(released, "bin/wasmr"), plugin, data)
			for _, tree := range []string{released, rebuilt} {
				if got := answer(t, filepath.Join(today, "bin/wasmr"), filepath.Join(tree, name), data); len(want) == 0 || !slices.Equal(got, want) {
					t.Errorf("with today's SDK: %v\ngot  %q\nwant %q", tree == rebuilt, got, want)
				}
			}
		})
	}

	t.Run("replay with a broadcast", func(t *testing.T) {
		plugin := filepath.Join(released, "bin/examples/go/failing.wasm")
		source, err := os.ReadFile("testdata/failing.go")
		if err == nil {
			err = os.WriteFile(filepath.Join(released, "examples/go/sum/main.go"), source, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		run(t, released, "env", "GOOS=wasip1", "GOARCH=wasm", "go", "build", "-o", plugin, "./examples/go/sum")
		run(t, data, "sh", "-c", `! "$@"`, "sh", filepath.Join(released, "bin/wasmr"), "submit", plugin, "text")
		if got := run(t, data, filepath.Join(today, "bin/wasmr"), "replay", "-p", "fail=false"); !strings.HasSuffix(got, "\t10\n") {
			t.Errorf("the replay printed %q", got)
		}
	})
}
