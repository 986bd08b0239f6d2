package job

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"wasmr/abi"
	"wasmr/internal/storage"
)

// stdinPath names stdin as an input.
const stdinPath = "-"

// listOf joins names for a message.
func listOf[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// parseParams types each KEY=VALUE as the manifest declares it.
func parseParams(declared []abi.Param, args []string) (map[string]abi.Value, error) {
	var params map[string]abi.Value
	for _, arg := range args {
		name, text, ok := strings.Cut(arg, "=")
		if !ok {
			return nil, fmt.Errorf("the parameter %q is not KEY=VALUE", arg)
		}
		i := slices.IndexFunc(declared, func(p abi.Param) bool { return p.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("the plugin has no parameter %q (it has: %s)", name, listOf(declared, func(p abi.Param) string { return p.Name }))
		}
		value, err := parseValue(declared[i].Type, text)
		if err != nil {
			return nil, fmt.Errorf("the parameter %s takes a value of type %s, not %q", name, declared[i].Type, text)
		}
		if params == nil {
			params = map[string]abi.Value{}
		}
		params[name] = value
	}
	return params, nil
}

func parseValue(kind abi.Type, text string) (abi.Value, error) {
	switch kind {
	case abi.TypeInt:
		n, err := strconv.ParseInt(text, 10, 64)
		return abi.AppendInt(nil, n), err
	case abi.TypeFloat:
		f, err := strconv.ParseFloat(text, 64)
		return abi.AppendFloat(nil, f), err
	case abi.TypeBool:
		b, err := strconv.ParseBool(text)
		return abi.AppendBool(nil, b), err
	}
	return abi.AppendString(nil, text), nil
}

func checkRequired(declared []abi.Param, params map[string]abi.Value) error {
	for _, p := range declared {
		if _, set := params[p.Name]; !set && len(p.Default) == 0 {
			return fmt.Errorf("the plugin needs the parameter %s: give -p %s=%s", p.Name, p.Name, strings.ToUpper(string(p.Type)))
		}
	}
	return nil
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

// bindInputs returns the paths given for each of a manifest's inputs.
func bindInputs(manifest *abi.Manifest, args []string, hasStdin bool) ([][]string, error) {
	var names []string
	for _, in := range manifest.Inputs {
		if in.Format != abi.FormatRange {
			names = append(names, in.Name)
		}
	}
	if len(args) == 0 && len(names) == 1 && hasStdin {
		args = []string{stdinPath}
	}
	paths, stdins := make([][]string, len(manifest.Inputs)), 0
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
		case path == stdinPath:
			if stdins++; stdins > 1 {
				return nil, fmt.Errorf("stdin (%s) can be read only once", stdinPath)
			}
		}
		i := inputIndex(manifest, cmp.Or(name, names[0]))
		paths[i] = append(paths[i], path)
	}
	for _, name := range names {
		switch {
		case len(paths[inputIndex(manifest, name)]) > 0:
		case len(names) == 1:
			return nil, fmt.Errorf("no input: name a file, a directory or a glob, or pipe data in")
		default:
			return nil, fmt.Errorf("the plugin needs the input %s: give -i %s=PATH", name, name)
		}
	}
	return paths, nil
}

// sideFile is a side file as it was when the job began.
type sideFile struct {
	Name string
	File storage.File
}

// bindFiles finds the side files. One without a name goes by its base name, unless it can only be
// meant for the one that the plugin declares.
func bindFiles(ctx context.Context, declared []abi.File, args []string) ([]sideFile, error) {
	var names []string
	for _, f := range declared {
		names = append(names, f.Name)
	}
	var files []sideFile
	has := func(name string) bool {
		return slices.ContainsFunc(files, func(f sideFile) bool { return f.Name == name })
	}
	for _, arg := range args {
		name, where := cutName(arg, names)
		if name == "" && len(args) == 1 && len(names) == 1 {
			name = names[0]
		}
		name = cmp.Or(name, path.Base(where))
		file, err := storage.Stat(ctx, where)
		switch {
		case err != nil:
			return nil, fmt.Errorf("side file %s: %w", name, err)
		case file.Dir || file.Special:
			return nil, fmt.Errorf("the side file %s is not a regular file", where)
		case has(name):
			return nil, fmt.Errorf("two side files are named %s: tell them apart with --file NAME=PATH", name)
		}
		files = append(files, sideFile{name, file})
	}
	for _, name := range names {
		if !has(name) {
			return nil, fmt.Errorf("the plugin needs the side file %s: give --file %s=PATH", name, name)
		}
	}
	return files, nil
}
