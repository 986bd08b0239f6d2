package show

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
)

// Manifest describes a plugin.
func Manifest(m *abi.Manifest) string {
	var out strings.Builder
	if m.About != "" {
		out.WriteString(Line(m.About) + "\n\n")
	}
	out.WriteString(section("Parameters (-p NAME=VALUE)", m.Params, paramRow))
	out.WriteString(section("Side files (--file NAME=PATH)", m.Files, func(f abi.File) []string { return []string{f.Name, f.Help} }))
	out.WriteString(section("Inputs (-i NAME=PATH)", m.Inputs, inputRow))
	out.WriteString(section("Stages", m.Stages, stageRow))
	out.WriteString(section("Outputs", slices.Concat([]abi.Output{m.Output}, m.Named), outputRow))
	return out.String()
}

// ManifestJSON returns a value that gives a manifest, with its parameters' defaults, as JSON.
func ManifestJSON(m *abi.Manifest) any {
	type param struct {
		abi.Param
		Default any `json:"default,omitempty"`
	}
	full := struct {
		*abi.Manifest
		Params []param `json:"params,omitempty"`
	}{Manifest: m}
	for _, p := range m.Params {
		full.Params = append(full.Params, param{p, defaultOf(p)})
	}
	return full
}

func section[T any](title string, items []T, row func(T) []string) string {
	if len(items) == 0 {
		return ""
	}
	var rows [][]string
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return title + ":\n" + Table("  ", rows)
}

// defaultOf returns a parameter's default, or nil, as a value that JSON can hold.
func defaultOf(p abi.Param) (value any) {
	if msgpack.Unmarshal(p.Default, &value) != nil {
		return nil
	}
	if bytes, ok := value.([]byte); ok {
		return string(bytes)
	}
	if f, ok := value.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return fmt.Sprint(f)
	}
	return value
}

func paramRow(p abi.Param) []string {
	setting := "required"
	switch value := defaultOf(p); {
	case value != nil && p.Type == abi.TypeString:
		setting = fmt.Sprintf("default %q", value)
	case value != nil:
		setting = fmt.Sprint("default ", value)
	}
	return []string{p.Name, string(p.Type), setting, p.Help}
}

// traits is a list of those remarks that apply.
type traits []string

func (t *traits) add(applies bool, format string, args ...any) {
	if applies {
		*t = append(*t, fmt.Sprintf(format, args...))
	}
}

func (t traits) String() string { return strings.Join(t, "; ") }

func inputRow(in abi.Input) []string {
	var t traits
	t.add(len(in.Columns) > 0, "columns %s", fieldList(in.Columns))
	t.add(in.Delimiter != "", "delimiter %q", in.Delimiter)
	t.add(in.Separator != "", "separator %q", in.Separator)
	t.add(in.NoHeader, "no header")
	t.add(in.Lines > 0, "%s in each split", Count(in.Lines, "line"))
	t.add(in.Length > 0, "%s in each record", Count(in.Length, "byte"))
	t.add(in.Format == abi.FormatRange, "%s to %s", Number(in.First), Number(in.Last))
	t.add(in.Unsplit, "not split")
	return []string{in.Name, in.Format, t.String()}
}

func stageRow(stage abi.Stage) []string {
	var sources []string
	for _, source := range stage.Sources {
		sources = append(sources, cmp.Or(source.Input, "stage "+source.Stage))
	}
	var t traits
	t.add(true, "reads %s", strings.Join(sources, ", "))
	t.add(len(stage.Broadcasts) > 0, "sees all of %s", strings.Join(stage.Broadcasts, ", "))
	t.add(stage.Shuffle == nil, "map only")
	if s := stage.Shuffle; s != nil {
		t.add(len(s.Fold) > 0, "fold %s", strings.Trim(fmt.Sprint(s.Fold), "[]"))
		t.add(s.Combiner, "combiner")
		t.add(true, "%s partitioner", cmp.Or(s.Partitioner, abi.PartitionHash))
		for i, descending := range s.Descending {
			t.add(descending, "key field %d descending", i+1)
		}
		t.add(s.Group > 0, "grouped by %s", Count(s.Group, "key field"))
		t.add(s.Reducer, "reducer")
		t.add(s.Reducers > 0, "%s", Count(s.Reducers, "partition"))
	}
	if r := stage.Repeat; r != nil {
		t.add(true, "at most %s", Count(r.Max, "round"))
		t.add(r.Counter != "", "until %s.%s stays at 0", r.Group, r.Counter)
	}
	return []string{stage.Name, t.String()}
}

func outputRow(out abi.Output) []string {
	var t traits
	t.add(out.Key.Type != abi.TypeNil, "key %s", fieldText(out.Key))
	t.add(out.Value.Type != abi.TypeNil, "value %s", fieldText(out.Value))
	t.add(out.Lazy, "no empty parts")
	return []string{cmp.Or(out.Name, "(main)"), cmp.Or(out.Format, abi.FormatText), t.String()}
}

func fieldList(fields []abi.Field) string {
	texts := make([]string, len(fields))
	for i, field := range fields {
		texts[i] = fieldText(field)
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

func fieldText(f abi.Field) string {
	text := string(cmp.Or(f.Type, abi.TypeAny))
	switch f.Type {
	case abi.TypeTuple:
		text = fieldList(f.Fields)
	case abi.TypeList:
		text += " of " + fieldList(f.Fields)
	}
	if f.Optional {
		text += "?"
	}
	return strings.TrimSpace(f.Name + " " + text)
}
