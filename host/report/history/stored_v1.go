package history

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"wasmr/abi"
	"wasmr/host/input"
)

// storedFlags is how version 1 of a replay holds the user's settings: as they stood on the command
// line. A reading flag is [NAME=]VALUE, and a parameter is KEY=VALUE.
type storedFlags struct {
	Params      []string      `msgpack:"Params"`
	InputFormat []string      `msgpack:"InputFormat"`
	Delimiter   []string      `msgpack:"Delimiter"`
	Separator   []string      `msgpack:"Separator"`
	SkipRows    []string      `msgpack:"SkipRows"`
	Encoding    []string      `msgpack:"Encoding"`
	DecimalMark []string      `msgpack:"DecimalMark"`
	NoHeader    []string      `msgpack:"NoHeader"` // names of inputs; "" is all
	TaskTimeout time.Duration `msgpack:"TaskTimeout"`
	Slots       int           `msgpack:"Slots"`
	Memory      int64         `msgpack:"Memory"`
}

func (f *storedFlags) settings(m *abi.Manifest) storedSettings {
	s := storedSettings{
		Params: map[string]string{}, Reading: map[string]input.Options{},
		TaskTimeout: f.TaskTimeout, Slots: f.Slots, Memory: f.Memory,
	}
	for _, param := range f.Params {
		name, value, _ := strings.Cut(param, "=")
		s.Params[name] = value
	}
	for _, in := range m.Inputs {
		value := func(args []string) string { return flagValue(m, in.Name, args) }
		skipRows, _ := strconv.Atoi(value(f.SkipRows)) // the job began, so it is a number or empty
		s.Reading[in.Name] = input.Options{
			Format:      value(f.InputFormat),
			Delimiter:   value(f.Delimiter),
			Separator:   value(f.Separator),
			SkipRows:    skipRows,
			Encoding:    value(f.Encoding),
			DecimalMark: value(f.DecimalMark),
			NoHeader:    slices.Contains(f.NoHeader, "") || slices.Contains(f.NoHeader, in.Name),
		}
	}
	return s
}

// flagValue returns the last value that names the input, or else the last that names none.
func flagValue(m *abi.Manifest, name string, args []string) string {
	var named, unnamed string
	for _, arg := range args {
		prefix, value, found := strings.Cut(arg, "=")
		if !found || !slices.ContainsFunc(m.Inputs, func(in abi.Input) bool { return in.Name == prefix }) {
			unnamed = arg
		} else if prefix == name {
			named = value
		}
	}
	return cmp.Or(named, unnamed)
}
