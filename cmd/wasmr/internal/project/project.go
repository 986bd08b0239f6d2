package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Project is a directory that holds a Go main package or a Rust crate.
type Project struct {
	Dir      string // absolute
	Language Language

	artifact string // where Cargo last put the module
}

// ToolError says what has to be installed before a project can be built.
type ToolError struct{ Advice string }

func (e *ToolError) Error() string { return e.Advice }

// CompileError holds what a compiler printed when it failed. The text is the user's, unescaped.
type CompileError struct{ Output string }

func (e *CompileError) Error() string { return "the build failed" }

// Open tells which language dir is written in.
func Open(dir string) (*Project, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	p := &Project{}
	switch {
	case exists(filepath.Join(dir, "Cargo.toml")):
		p.Language = Rust
	case slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".go" }):
		p.Language = Go
	default:
		return nil, fmt.Errorf("%s is not a job: it has no .go file and no Cargo.toml ('wasmr init' makes one)", dir)
	}
	p.Dir, err = filepath.Abs(dir)
	return p, err
}

// Name is the name of the project's module.
func (p *Project) Name() string { return filepath.Base(p.Dir) + ".wasm" }

// Build returns the project's module, and the compiler's warnings.
func (p *Project) Build(ctx context.Context) (module []byte, warnings string, err error) {
	if p.Language == Rust {
		return p.buildRust(ctx)
	}
	return p.buildGo(ctx)
}

// Sources returns the files that a build reads, less those of downloaded packages, and the
// directories in which a new file may be read too. It does its best for a project that does not compile.
func (p *Project) Sources(ctx context.Context) []string {
	if p.Language == Rust {
		return p.rustSources()
	}
	return p.goSources(ctx)
}

// IsSource reports whether a compiler may read a file of this name without being told to.
func IsSource(name string) bool {
	if strings.HasPrefix(name, ".") {
		return false
	}
	return slices.Contains([]string{".go", ".rs"}, filepath.Ext(name)) || slices.Contains([]string{"go.mod", "Cargo.toml"}, name)
}

// run runs a tool in the project. If the tool fails, the error is a CompileError.
func (p *Project) run(ctx context.Context, env []string, tool string, args ...string) (stdout, stderr string, err error) {
	var out, complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.Dir, &out, &complaints
	cmd.Env = append(cmd.Environ(), env...)
	// A cancelled build must take the compilers that it started with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	cmd.WaitDelay = 2 * time.Second
	switch err = cmd.Run(); {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.As(err, new(*exec.ExitError)):
		err = &CompileError{complaints.String()}
	}
	return out.String(), complaints.String(), err
}
