package project

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"wasmr/host/script"
	"wasmr/internal/usage"
)

// Project is a job as its user names it: a directory of source, a script, or a module that is already built.
type Project struct {
	Path     string   // as it was given
	Dir      string   // absolute; empty unless the job is a directory
	Language Language // empty for a module
	// Target is the one to build a Rust crate for, if not the usual one.
	Target string
	// Log gets what compilers and installers say. The text is the user's, unescaped.
	Log func(text string)

	artifact    string   // where Cargo last put the module
	scriptPaths []string // what the script was last read from
}

// CompileError holds what a compiler printed when it failed. The text is the user's, unescaped.
type CompileError struct{ Output string }

func (e *CompileError) Error() string { return "the build failed" }

// Open tells which language a job is written in.
func Open(path string) (*Project, error) {
	p := &Project{Path: path, Log: func(string) {}}
	info, err := os.Stat(path)
	if err != nil {
		return nil, &usage.Error{Err: err}
	}
	if !info.IsDir() {
		p.Language = languageOfScript(path)
		return p, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, &usage.Error{Err: err}
	}
	switch {
	case exists(filepath.Join(path, "Cargo.toml")):
		p.Language = Rust
	case slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".go" }):
		p.Language = Go
	case script.Main(path) != "":
		p.Language = languageOfScript(script.Main(path))
	default:
		return nil, usage.Errorf("%s is not a job: it has no main.py, main.js, main.ts, .go file or Cargo.toml ('wasmr init' makes one)", path)
	}
	p.Dir, err = filepath.Abs(path)
	return p, err
}

func languageOfScript(path string) Language {
	switch {
	case script.IsPython(path):
		return Python
	case script.IsScript(path):
		return JavaScript
	}
	return ""
}

// IsCompiled reports whether the job is source that Compile makes a module of.
func (p *Project) IsCompiled() bool { return p.Language == Go || p.Language == Rust }

// ModuleName is the name of the file that the job compiles to.
func (p *Project) ModuleName() string { return filepath.Base(p.Dir) + ".wasm" }

// Compile returns the module of a job in Go or Rust.
func (p *Project) Compile(ctx context.Context) ([]byte, error) {
	compile := p.buildGo
	if p.Language == Rust {
		compile = p.buildRust
	}
	module, said, err := compile(ctx)
	if failed, ok := errors.AsType[*CompileError](err); ok {
		said = failed.Output
	}
	p.Log(said)
	return module, err
}

// Sources returns the files that a build reads, less those of downloaded packages, and the
// directories in which a new file may be read too. It does its best for a project that does not compile.
func (p *Project) Sources(ctx context.Context) []string {
	switch p.Language {
	case Rust:
		return p.rustSources()
	case Go:
		return p.goSources(ctx)
	}
	return append(slices.Clip(p.scriptPaths), p.Path)
}

// IsSource reports whether a build may read a file of this name without being told to.
func (p *Project) IsSource(name string) bool {
	switch {
	case strings.HasPrefix(name, "."):
		return false
	case p.IsCompiled():
		return slices.Contains([]string{".go", ".rs"}, filepath.Ext(name)) || name == "go.mod" || name == "Cargo.toml"
	}
	return script.IsScript(name) || name == requirementsFile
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
	err = cmd.Run()
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.As(err, new(*exec.ExitError)):
		err = &CompileError{complaints.String()}
	}
	return out.String(), complaints.String(), err
}
