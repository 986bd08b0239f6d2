package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
)

// guest fills in testdata/guest.wat.
type guest struct {
	Manifest *abi.Manifest // a map-only job over lines, if nil
	Declare  string        // imports, then other fields of the module
	Describe string        // instructions to run before the manifest is given
	Body     string        // instructions to run on the first record
	Data     string        // bytes at $data, $size long
	Report   string        // in place of the one that holds Manifest
}

func oneStage(format string, identity bool, shuffle *abi.Shuffle) *abi.Manifest {
	return &abi.Manifest{
		Inputs: []abi.Input{{Name: "in", Format: format}},
		Stages: []abi.Stage{{Name: "only", Sources: []abi.Source{{Input: "in", Identity: identity}}, Shuffle: shuffle}},
	}
}

// sorter is a job of two stages that sorts lines. It starts in no time, for tests that run it often.
func sorter() guest {
	manifest := oneStage(abi.FormatLines, true, &abi.Shuffle{})
	manifest.Stages = append(manifest.Stages, abi.Stage{
		Name: "again", Sources: []abi.Source{{Stage: "only", Identity: true}}, Shuffle: &abi.Shuffle{},
	})
	return guest{Manifest: manifest}
}

func packed(value any) string {
	encoded, err := msgpack.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// guest builds a guest into the user's directory, and returns its name.
func (u *user) guest(g guest) string {
	u.t.Helper()
	if g.Manifest == nil {
		g.Manifest = oneStage(abi.FormatLines, false, nil)
	}
	if g.Report == "" {
		g.Report = packed(abi.Report{Manifest: g.Manifest, Done: true})
	}
	module, err := template.New("guest.wat").Funcs(template.FuncMap{"bytes": watBytes}).
		ParseFiles(filepath.Join(repo, "e2e/testdata/guest.wat"))
	u.must(err)
	var text strings.Builder
	u.must(module.Execute(&text, g))
	return u.assemble(text.String())
}

func watBytes(data string) string {
	var text strings.Builder
	for _, b := range []byte(data) {
		fmt.Fprintf(&text, `\%02x`, b)
	}
	return text.String()
}

// assemble turns a module's text into guest.wasm in the user's directory.
func (u *user) assemble(text string) string {
	u.t.Helper()
	source := filepath.Join(u.t.TempDir(), "guest.wat")
	u.write(source, text)
	u.start(u.program(tool(u.t, "wabt", "wat2wasm"), "--enable-all", "--debug-names", source, "-o", "guest.wasm")).wait().ok()
	return "guest.wasm"
}
