package project

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/script"
	"wasmr/internal/usage"
)

const requirementsFile = "requirements.txt"

// installedFile, among the packages, is a copy of the requirements that they were installed from.
const installedFile = ".requirements.txt"

// installRequirements replaces the job's packages, unless they are those of its requirements already.
func (p *Project) installRequirements(ctx context.Context) error {
	wanted, err := os.ReadFile(filepath.Join(p.Dir, requirementsFile))
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	packages := filepath.Join(p.Dir, script.PackagesDir)
	installed, err := os.ReadFile(filepath.Join(packages, installedFile))
	switch {
	case err == nil && bytes.Equal(installed, wanted), err != nil && !namesPackage(wanted):
		return nil
	case err != nil && exists(packages):
		return usage.Errorf("%s is not from 'wasmr build': move it away, or remove %s", packages, requirementsFile)
	}

	staging, err := os.MkdirTemp(p.Dir, "."+script.PackagesDir)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	fresh := filepath.Join(staging, script.PackagesDir)
	if err := (files{installedFile: string(wanted)}).write(fresh); err != nil {
		return err
	}
	if err := p.runPip(ctx, fresh); err != nil {
		return err
	}
	if err := preparePackages(ctx, staging); err != nil {
		return err
	}
	if err := os.RemoveAll(packages); err != nil {
		return err
	}
	return os.Rename(fresh, packages)
}

func namesPackage(requirements []byte) bool {
	for line := range strings.Lines(string(requirements)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			return true
		}
	}
	return false
}

// runPip takes only wheels, so no package's code runs outside the sandbox. It takes those for Linux
// too, since packages such as PyYAML work without the native code that they have there.
func (p *Project) runPip(ctx context.Context, target string) error {
	p.Log("Installing the packages of " + requirementsFile + ".\n")
	_, _, err := p.run(ctx, nil, "python3", "-m", "pip", "install", "--quiet", "--no-compile", "--no-warn-conflicts",
		"--target", target, "--requirement", requirementsFile, "--only-binary", ":all:", "--python-version", "3.13",
		"--implementation", "cp", "--platform", "manylinux_2_28_x86_64", "--platform", "manylinux2014_x86_64")
	if errors.Is(err, exec.ErrNotFound) {
		return usage.Errorf("there is no python3 on the PATH, and only its pip can install %s", requirementsFile)
	}
	if failed, ok := errors.AsType[*CompileError](err); ok {
		p.Log(failed.Output)
	}
	return err
}

// preparePackages runs a job that refuses packages which need native code, and gives the bytecode of the rest.
func preparePackages(ctx context.Context, dir string) error {
	if err := (files{"prepare.py": template("python/prepare.py")}).write(dir); err != nil {
		return err
	}
	source, err := script.Read(filepath.Join(dir, "prepare.py"))
	if err != nil {
		return err
	}
	bundle, err := BundleSource(source, dir)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	spec := local.Spec{Source: requirementsFile, Request: plan.Request{Program: bundle}, Bind: local.Bindings{}.Bind, Stdout: &out}
	if _, err := local.Run(ctx, spec, nil); err != nil {
		return err
	}
	compiled := files{}
	for decoder := msgpack.NewDecoder(&out); ; {
		var pathAndContent [2]string
		if err := decoder.Decode(&pathAndContent); err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		// Packages have run in that job, so it is not trusted.
		if path := pathAndContent[0]; filepath.IsLocal(path) && filepath.Ext(path) == ".pyc" {
			compiled[path] = pathAndContent[1]
		}
	}
	return compiled.write(filepath.Join(dir, script.PackagesDir))
}
