package project

import (
	"context"
	"errors"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"wasmr/internal/usage"
)

var goTarget = []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"}

const installGo = "install Go " + goVersion + " or later from https://go.dev/dl/"

func (p *Project) buildGo(ctx context.Context) (module []byte, warnings string, err error) {
	dir, err := os.MkdirTemp("", "wasmr-build-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	out := filepath.Join(dir, "job.wasm")
	// The same source gives the same bytes anywhere, so compile caches and --resume know it again.
	// An interrupted go leaves its work behind, so that goes in dir too.
	_, warnings, err = p.run(ctx, append([]string{"GOTMPDIR=" + dir}, goTarget...), "go", "build", "-trimpath", "-buildvcs=false", "-o", out, ".")
	if err != nil {
		return nil, "", p.explainGo(ctx, err)
	}
	module, err = os.ReadFile(out)
	if err == nil && !IsModule(module) {
		err = &CompileError{"a job must be package main, with a func main\n"}
	}
	return module, warnings, err
}

// IsModule reports whether content starts as a WebAssembly module does.
func IsModule(content []byte) bool { return len(content) >= 4 && string(content[:4]) == "\x00asm" }

// explainGo blames a failure on the toolchain, if that is missing or old.
func (p *Project) explainGo(ctx context.Context, err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return usage.Errorf("there is no go on the PATH: %s", installGo)
	}
	found, _, askErr := p.run(ctx, nil, "go", "env", "GOVERSION")
	if askErr != nil { // it may have failed to download a newer one
		found, _, _ = p.run(ctx, []string{"GOTOOLCHAIN=local"}, "go", "env", "GOVERSION")
	}
	found = strings.TrimSpace(found)
	if version.IsValid(found) && version.Compare(found, "go"+goVersion) < 0 {
		return usage.Errorf("the go on the PATH is %s: %s", found, installGo)
	}
	return err
}

func (p *Project) goSources(ctx context.Context) []string {
	// A downloaded module has a version, unless a directory replaces it.
	const format = `{{with $m := .Module}}{{if or (not $m.Version) (and $m.Replace (not $m.Replace.Version))}}` +
		`{{$m.GoMod}}{{"\n"}}{{$.Dir}}{{range $.EmbedFiles}}{{"\n"}}{{$.Dir}}/{{.}}{{end}}{{end}}{{end}}`
	listed, _, _ := p.run(ctx, goTarget, "go", "list", "-e", "-deps", "-buildvcs=false", "-f", format, ".")
	return append(strings.FieldsFunc(listed, func(r rune) bool { return r == '\n' }), p.Dir)
}
