package local

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// typeParams gives each parameter the type that the manifest declares.
func typeParams(declared []abi.Param, texts map[string]string) (map[string]abi.Value, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	var names []string
	for _, p := range declared {
		names = append(names, p.Name)
	}
	params := map[string]abi.Value{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("the plugin has no parameter %q (it has: %s)", name, cmp.Or(strings.Join(names, ", "), "none"))
		}
		value, err := parseValue(declared[i].Type, texts[name])
		if err != nil {
			return nil, fmt.Errorf("the parameter %s takes a value of type %s, not %q", name, declared[i].Type, texts[name])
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

// bind checks that the program has all that it needs, and returns a listing with no files in its inputs.
func (l *Loaded) bind(ctx context.Context, bound Bindings) (listing plan.Listing, err error) {
	for _, p := range l.Manifest.Params {
		if _, set := l.params[p.Name]; !set && len(p.Default) == 0 {
			return listing, fmt.Errorf("the plugin needs the parameter %s: give -p %s=%s", p.Name, p.Name, strings.ToUpper(string(p.Type)))
		}
	}
	if listing.Inputs, err = applyReading(l.Manifest, bound.Reading); err != nil {
		return listing, err
	}
	listing.Files, err = findSides(ctx, l.Manifest.Files, bound.Files)
	listing.FilesDigest = sidesDigest(listing.Files)
	return listing, err
}

func applyReading(m *abi.Manifest, reading map[string]input.Options) ([]plan.Input, error) {
	inputs := make([]plan.Input, len(m.Inputs))
	for i, declared := range m.Inputs {
		read, err := reading[declared.Name].Apply(declared)
		if err != nil {
			return nil, err
		}
		inputs[i] = plan.Input{Read: read, Options: reading[declared.Name]}
	}
	return inputs, nil
}

func findSides(ctx context.Context, declared []abi.File, given []SideFile) (sides []task.Side, _ error) {
	has := func(name string) bool {
		return slices.ContainsFunc(sides, func(side task.Side) bool { return side.Name == name })
	}
	for _, f := range given {
		file, err := storage.Stat(ctx, f.Path)
		switch {
		case err != nil:
			return nil, fmt.Errorf("side file %s: %w", f.Name, err)
		case file.Dir || (file.Special && !storage.IsHTTP(file.Path)):
			return nil, fmt.Errorf("the side file %s is not a regular file", storage.Name(f.Path))
		case has(f.Name):
			return nil, fmt.Errorf("two side files are named %s: tell them apart with --file NAME=PATH", f.Name)
		}
		sides = append(sides, task.Side{Name: f.Name, File: file})
	}
	for _, f := range declared {
		if !has(f.Name) {
			return nil, fmt.Errorf("the plugin needs the side file %s: give --file %s=PATH", f.Name, f.Name)
		}
	}
	return sides, nil
}

// fetchSides points the side files that lie in a store at local copies.
func (l *Loaded) fetchSides(ctx context.Context, sides []task.Side) error {
	for i, side := range sides {
		if side.File.Place() == storage.Local {
			continue
		}
		copied, err := storage.Fetch(ctx, side.File, nil, filepath.Join(l.Dir(), fmt.Sprint("side-", i)))
		if err != nil {
			return fmt.Errorf("side file %s: %w", side.Name, err)
		}
		sides[i].File = copied
	}
	return nil
}
