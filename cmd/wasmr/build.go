package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/project"
	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/program"
	"wasmr/host/script"
	"wasmr/internal/scratch"
	"wasmr/internal/usage"
)

func buildCommand() *cli.Command {
	var out, target string
	return &cli.Command{
		Name:      "build",
		Usage:     "compile a Go or Rust job, or install a Python job's packages",
		ArgsUsage: "[DIR]",
		Description: `DIR is the current directory by default. A Go main package or a Rust crate becomes a module.
A job in Python, JavaScript or TypeScript needs none, and is only checked, once requirements.txt is installed.

Example:
  wasmr build myjob -o myjob.wasm`,
		Flags: []cli.Flag{
			newFlag("output o", "write the module to `FILE` (default: in DIR, named after it)", store(&out, parseText)),
			newFlag("target", "build a Rust crate for `TARGET`: wasm32-wasip1, if it needs WASI (default: wasm32-unknown-unknown)", store(&target, parseText)),
		},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 1); err != nil {
				return err
			}
			p, err := openProject(cmp.Or(c.Args().First(), "."))
			switch {
			case err != nil:
				return err
			case p.Language == "":
				return usage.Errorf("%s is not a directory or a script", p.Path)
			case target != "" && (p.Language != project.Rust || !slices.Contains(project.RustTargets, target)):
				return usage.Errorf("--target is for a Rust crate, and is %s", strings.Join(project.RustTargets, " or "))
			case !p.IsCompiled() && out != "":
				return usage.Errorf("a script has no module to write: submit %s itself", p.Path)
			case !p.IsCompiled():
				return checkScript(c.Context, p)
			}
			p.Target = target
			return compileTo(c.Context, p, cmp.Or(out, filepath.Join(p.Path, p.ModuleName())))
		},
	}
}

func checkScript(ctx context.Context, p *project.Project) error {
	bundle, remove, err := inScratch(func(dir string) (program.Bundle, error) { return p.Bundle(ctx, dir) })
	if err != nil {
		return err
	}
	defer remove()
	loaded, err := local.Load(ctx, local.Spec{Source: p.Path, Request: plan.Request{Program: bundle}})
	if err != nil {
		return err
	}
	loaded.Close()
	fmt.Fprintln(os.Stderr, "Ready:", show.Line(show.Command([]string{"wasmr", "submit", show.Operand(p.Path), "INPUT"})))
	return nil
}

// compileTo replaces the file out in one step.
func compileTo(ctx context.Context, p *project.Project, out string) error {
	if err := checkModulePath(out); err != nil {
		return err
	}
	module, err := p.Compile(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(out), 0o777); err != nil {
		return err
	}
	fresh := filepath.Join(filepath.Dir(out), ".wasmr-"+rand.Text())
	err = os.WriteFile(fresh, module, 0o666)
	if err == nil {
		err = os.Rename(fresh, out)
	}
	if err != nil {
		_ = os.Remove(fresh)
		return err
	}
	fmt.Fprintln(os.Stderr, "Built", show.Line(out))
	return nil
}

// checkModulePath refuses a place where a module would destroy something else.
func checkModulePath(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	if info.Mode().IsRegular() {
		old, err := os.ReadFile(path)
		if err == nil && (len(old) == 0 || project.IsModule(old)) {
			return nil
		}
	}
	return usage.Errorf("%s exists and is not a WebAssembly module: choose another --output", path)
}

func openProject(path string) (*project.Project, error) {
	p, err := project.Open(path)
	if err == nil {
		p.Log = func(text string) { fmt.Fprint(os.Stderr, show.Block(text)) }
	}
	return p, err
}

// bundleOf returns the program of the module, script or directory at path. It lasts until remove is called.
func bundleOf(ctx context.Context, path string) (bundle program.Bundle, remove func(), err error) {
	p, err := openProject(path)
	if err != nil {
		return bundle, nil, err
	}
	if !p.MakesFiles() {
		bundle, err = p.Bundle(ctx, "")
		return bundle, func() {}, err
	}
	return inScratch(func(dir string) (program.Bundle, error) { return p.Bundle(ctx, dir) })
}

// expressionBundle is bundleOf for a one-liner.
func expressionBundle(e script.Expression) (bundle program.Bundle, remove func(), err error) {
	return inScratch(func(dir string) (program.Bundle, error) { return project.BundleSource(e.Source(), dir) })
}

func inScratch(write func(dir string) (program.Bundle, error)) (bundle program.Bundle, remove func(), err error) {
	dir, remove, err := scratch.Temp("")
	if err != nil {
		return bundle, nil, err
	}
	bundle, err = write(dir)
	if err != nil {
		remove()
		return bundle, nil, err
	}
	return bundle, remove, nil
}
