package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/project"
	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/program"
	"wasmr/internal/scratch"
	"wasmr/internal/usage"
)

func buildCommand() *cli.Command {
	var out string
	return &cli.Command{
		Name:      "build",
		Usage:     "compile a Go or Rust job to WebAssembly",
		ArgsUsage: "[DIR]",
		Description: `DIR holds a Go main package or a Rust crate. It is the current directory by default.

Example:
  wasmr build myjob -o myjob.wasm`,
		Flags: []cli.Flag{newFlag("output o", "write the module to `FILE` (default: in DIR, named after it)", store(&out, parseText))},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 1); err != nil {
				return err
			}
			dir := cmp.Or(c.Args().First(), ".")
			p, err := project.Open(dir)
			if err != nil {
				return &usage.Error{Err: err}
			}
			out = cmp.Or(out, filepath.Join(dir, p.Name()))
			if err := checkModulePath(out); err != nil {
				return err
			}
			if err := build(c.Context, p, out); err != nil {
				return err
			}
			fmt.Fprintln(os.Stderr, "Built", show.Line(out))
			return nil
		},
	}
}

// checkModulePath refuses a place where a module would destroy something else.
func checkModulePath(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	if info.Mode().IsRegular() {
		if old, err := os.ReadFile(path); err == nil && (len(old) == 0 || project.IsModule(old)) {
			return nil
		}
	}
	return usage.Errorf("%s exists and is not a WebAssembly module: choose another --output", path)
}

// build compiles a project to the file out, which it replaces in one step, and shows what the compiler said.
func build(ctx context.Context, p *project.Project, out string) error {
	module, said, err := p.Build(ctx)
	if failed, ok := errors.AsType[*project.CompileError](err); ok {
		said = failed.Output
	}
	fmt.Fprint(os.Stderr, show.Block(said))
	if errors.As(err, new(*project.ToolError)) {
		return &usage.Error{Err: err}
	} else if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(out), 0o777); err != nil {
		return err
	}
	fresh := filepath.Join(filepath.Dir(out), ".wasmr-"+rand.Text())
	if err = os.WriteFile(fresh, module, 0o666); err == nil {
		err = os.Rename(fresh, out)
	}
	if err != nil {
		_ = os.Remove(fresh)
	}
	return err
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// moduleOf returns the path of a module: path itself, or if that is a directory, a file built from it
// that lasts until remove is called.
func moduleOf(ctx context.Context, path string) (module string, remove func(), err error) {
	if !isDir(path) {
		return path, func() {}, nil
	}
	p, err := project.Open(path)
	if err != nil {
		return "", nil, &usage.Error{Err: err}
	}
	dir, remove, err := scratch.Temp("")
	if err != nil {
		return "", nil, err
	}
	module = filepath.Join(dir, p.Name())
	if err := build(ctx, p, module); err != nil {
		remove()
		return "", nil, err
	}
	return module, remove, nil
}

// bundleOf returns the program at path, which lasts until remove is called.
func bundleOf(ctx context.Context, path string) (bundle program.Bundle, remove func(), err error) {
	module, remove, err := moduleOf(ctx, path)
	if err != nil {
		return bundle, nil, err
	}
	if bundle, err = program.OpenPlugin(module); err != nil {
		remove()
		return bundle, nil, &usage.Error{Err: err}
	}
	return bundle, remove, nil
}
