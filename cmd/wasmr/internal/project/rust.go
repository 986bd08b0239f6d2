package project

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"wasmr/internal/usage"
)

// rustFlags are for every build. A call costs far more in the sandbox than LLVM reckons, hence the threshold.
var rustFlags = []string{"-Ctarget-feature=+simd128,+bulk-memory", "-Cllvm-args=-inline-threshold=1000"}

// cargoConfig gives Cargo those flags when it is run in a project.
func cargoConfig() string {
	return "[target.'cfg(target_family = \"wasm\")']\nrustflags = [\"" + strings.Join(rustFlags, `", "`) + "\"]\n"
}

// RustTargets are those whose modules the sandbox runs. The first is the usual one.
var RustTargets = []string{"wasm32-unknown-unknown", "wasm32-wasip1"}

func (p *Project) rustTarget() string { return cmp.Or(p.Target, RustTargets[0]) }

func (p *Project) buildRust(ctx context.Context) (module []byte, warnings string, err error) {
	env := []string{"CARGO_TERM_COLOR=never"}
	if flags, set := os.LookupEnv("RUSTFLAGS"); set { // it hides the flags in .cargo/config.toml
		env = append(env, "RUSTFLAGS="+flags+" "+strings.Join(rustFlags, " "))
	}
	messages, warnings, err := p.run(ctx, env, "cargo", "build", "--quiet", "--release", "--target", p.rustTarget(),
		"--message-format", "json-render-diagnostics")
	if err != nil {
		return nil, "", p.explainRust(ctx, err)
	}
	var programs []string
	for line := range strings.Lines(messages) {
		var artifact struct{ Executable string }
		if json.Unmarshal([]byte(line), &artifact) == nil && strings.HasSuffix(artifact.Executable, ".wasm") {
			programs = append(programs, artifact.Executable)
		}
	}
	switch len(programs) {
	case 0:
		return nil, "", &CompileError{"a job must be a program, with a src/main.rs\n"}
	case 1:
		p.artifact = programs[0]
		module, err = os.ReadFile(p.artifact)
		return module, warnings, err
	}
	return nil, "", fmt.Errorf("%s has %d programs, which are now built in %s: submit one of those files", p.Dir, len(programs), filepath.Dir(programs[0]))
}

// explainRust blames a failure on the toolchain, if that is missing, old, or without the target.
func (p *Project) explainRust(ctx context.Context, err error) error {
	addTarget := "run 'rustup target add " + p.rustTarget() + "'"
	if errors.Is(err, exec.ErrNotFound) {
		return usage.Errorf("there is no cargo on the PATH: install Rust from https://rustup.rs, then %s", addTarget)
	}
	about, _, _ := p.run(ctx, nil, "rustc", "--version")
	// Rust numbers its releases as Go does.
	words := strings.Fields(about)
	if len(words) > 1 && version.IsValid("go"+words[1]) && version.Compare("go"+words[1], "go"+rustVersion) < 0 {
		return usage.Errorf("the Rust on the PATH is %s, and jobs need %s or later: run 'rustup update stable'", words[1], rustVersion)
	}
	libraries, _, askErr := p.run(ctx, nil, "rustc", "--print", "target-libdir", "--target", p.rustTarget())
	if askErr == nil && !exists(strings.TrimSpace(libraries)) {
		return usage.Errorf("Rust lacks the target %s: %s", p.rustTarget(), addTarget)
	}
	return err
}

func (p *Project) rustSources() []string {
	sources := []string{p.Dir, filepath.Join(p.Dir, ".cargo", "config.toml")}
	_ = filepath.WalkDir(filepath.Join(p.Dir, "src"), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			sources = append(sources, name)
		}
		return nil
	})
	// Beside a program, Cargo writes a make rule that names all that it was built from.
	rule, _ := os.ReadFile(strings.TrimSuffix(p.artifact, "wasm") + "d")
	_, names, _ := strings.Cut(strings.ReplaceAll(string(rule), `\ `, "\x00"), ": ")
	for name := range strings.FieldsSeq(names) {
		sources = append(sources, strings.ReplaceAll(name, "\x00", " "))
	}
	return sources
}
