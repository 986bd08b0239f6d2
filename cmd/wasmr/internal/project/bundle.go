package project

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"wasmr/host/program"
	"wasmr/host/sandbox/goopt"
	"wasmr/host/sandbox/optimize"
	"wasmr/host/sandbox/wasmfile"
	"wasmr/host/script"
	"wasmr/internal/usage"
	"wasmr/runtimes"
)

// RewriteVariable names the environment variable that, set to "off", runs modules as they were built.
const RewriteVariable = "WASMR_REWRITE"

// MakesFiles reports whether Bundle needs its directory.
func (p *Project) MakesFiles() bool { return p.Language != "" || rewritingIsOff() }

func rewritingIsOff() bool { return os.Getenv(RewriteVariable) == "off" }

// Bundle builds the job if it needs that, and returns its program. Files that it makes go in dir.
func (p *Project) Bundle(ctx context.Context, dir string) (program.Bundle, error) {
	if p.Language == Python || p.Language == JavaScript {
		return p.bundleScript(ctx, dir)
	}
	path := p.Path
	if p.IsCompiled() {
		module, err := p.Compile(ctx)
		if err != nil {
			return program.Bundle{}, err
		}
		path = filepath.Join(dir, p.ModuleName())
		if err := os.WriteFile(path, module, 0o600); err != nil {
			return program.Bundle{}, err
		}
	}
	bundle, err := program.OpenPlugin(path)
	if err != nil {
		return bundle, &usage.Error{Err: err}
	}
	if rewritingIsOff() {
		return withoutRewriting(path, dir)
	}
	p.noteOtherGo(path)
	return bundle, nil
}

func withoutRewriting(path, dir string) (program.Bundle, error) {
	module, err := os.ReadFile(path)
	if err != nil {
		return program.Bundle{}, err
	}
	path = filepath.Join(dir, filepath.Base(path))
	if err := os.WriteFile(path, optimize.TurnOff(module), 0o600); err != nil {
		return program.Bundle{}, err
	}
	return program.OpenPlugin(path)
}

// noteOtherGo says if a module is from a Go whose code the sandbox does not rewrite.
func (p *Project) noteOtherGo(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	version := goopt.Version(wasmfile.ReadCustom(file, goopt.ProducersSection))
	if version != "" && version != goopt.KnownVersion {
		p.Log(fmt.Sprintf("wasmr: %s is from %s, and will run slower than from %s, whose code this wasmr rewrites\n", p.Path, version, goopt.KnownVersion))
	}
}

func (p *Project) bundleScript(ctx context.Context, dir string) (program.Bundle, error) {
	if p.Language == Python && p.Dir != "" {
		if err := p.installRequirements(ctx); err != nil {
			return program.Bundle{}, err
		}
	}
	source, err := script.Read(p.Path)
	p.scriptPaths = source.Paths
	if err != nil {
		return program.Bundle{}, &usage.Error{Err: err}
	}
	return BundleSource(source, dir)
}

// BundleSource is Source.Bundle, for which a missing runtime is a bad call.
func BundleSource(source *script.Source, dir string) (program.Bundle, error) {
	bundle, err := source.Bundle(dir)
	if errors.Is(err, runtimes.ErrAbsent) {
		err = &usage.Error{Err: err}
	}
	return bundle, err
}
