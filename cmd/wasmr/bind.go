package main

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/local"
	"wasmr/internal/storage"
)

// jobArgs holds the arguments that say what a job reads. They stay text until the program is known,
// because NAME= counts only if the program has an input or a side file of that name.
type jobArgs struct {
	inputs   []string // each [NAME=]PATH
	files    []string // likewise
	reading  readingArgs
	hasStdin bool
}

// bind is a local.Spec.Bind.
func (a *jobArgs) bind(m *abi.Manifest) (local.Bindings, error) {
	bound, err := a.bindAllButInputs(m)
	if err != nil {
		return bound, err
	}
	names, args := readInputs(m), a.inputs
	bound.StdinByDefault = len(args) == 0 && len(names) == 1 && a.hasStdin
	if bound.StdinByDefault {
		args = []string{local.StdinPath}
	}
	bound.Paths, err = bindInputs(names, args)
	return bound, err
}

func (a *jobArgs) bindAllButInputs(m *abi.Manifest) (local.Bindings, error) {
	reading, err := a.reading.options(readInputs(m))
	return local.Bindings{Reading: reading, Files: bindFiles(m.Files, a.files)}, err
}

// plainInputs returns the inputs if they are paths whatever the program declares.
func (a *jobArgs) plainInputs() []string {
	unsure := func(arg string) bool {
		return arg == local.StdinPath || strings.Contains(arg, "=") || storage.PlaceOf(arg) == storage.OnNodes
	}
	if slices.ContainsFunc(a.inputs, unsure) {
		return nil
	}
	return a.inputs
}

// readInputs returns the names of the inputs that are read from files.
func readInputs(m *abi.Manifest) (names []string) {
	for _, in := range m.Inputs {
		if in.Format != abi.FormatRange {
			names = append(names, in.Name)
		}
	}
	return names
}

// cutName splits NAME=PATH. A path may itself hold "=", as in year=2020/, so what comes before one
// is a name only if it is among names, or if no such file exists.
func cutName(arg string, names []string) (name, rest string) {
	name, rest, found := strings.Cut(arg, "=")
	if found && slices.Contains(names, name) {
		return name, rest
	}
	if !found || name == "" || strings.ContainsAny(name, "/*?[{") || strings.ContainsAny(rest, "*?[{") {
		return "", arg
	}
	if first, _, _ := strings.Cut(arg, "/"); exists(first) {
		return "", arg
	}
	return name, rest
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// bindInputs returns the paths given for each input.
func bindInputs(names, args []string) (map[string][]string, error) {
	paths, hasStdin := map[string][]string{}, false
	for _, arg := range args {
		name, path := cutName(arg, names)
		switch {
		case len(names) == 0:
			return nil, fmt.Errorf("the plugin generates its input, so it cannot read %s", arg)
		case name == "" && len(names) > 1:
			return nil, fmt.Errorf("the plugin has several inputs (%s): name one, as in -i %s=%s", strings.Join(names, ", "), names[0], arg)
		case name != "" && !slices.Contains(names, name):
			return nil, fmt.Errorf("there is no file %s, and the plugin has no input %q (it has: %s)", arg, name, strings.Join(names, ", "))
		case path == "":
			return nil, fmt.Errorf("the input %q has an empty path", arg)
		case path == local.StdinPath && hasStdin:
			return nil, fmt.Errorf("stdin (%s) can be read only once", local.StdinPath)
		}
		name = cmp.Or(name, names[0])
		paths[name] = append(paths[name], path)
		hasStdin = hasStdin || path == local.StdinPath
	}
	for _, name := range names {
		switch {
		case len(paths[name]) > 0:
		case len(names) == 1:
			return nil, fmt.Errorf("no input: name a file, a directory or a glob, or pipe data in")
		default:
			return nil, fmt.Errorf("the plugin needs the input %s: give -i %s=PATH", name, name)
		}
	}
	return paths, nil
}

// bindFiles names the side files. One without a name goes by its base name, unless it can only be
// meant for the one that the program declares.
func bindFiles(declared []abi.File, args []string) (files []local.SideFile) {
	var names []string
	for _, f := range declared {
		names = append(names, f.Name)
	}
	for _, arg := range args {
		name, where := cutName(arg, names)
		if name == "" && len(args) == 1 && len(names) == 1 {
			name = names[0]
		}
		files = append(files, local.SideFile{Name: cmp.Or(name, path.Base(where)), Path: where})
	}
	return files
}
