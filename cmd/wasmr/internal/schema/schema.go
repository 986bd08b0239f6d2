// Package schema prints the columns of a table, and the type that a job would declare to read them.
package schema

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"wasmr/abi"
	"wasmr/abi/logical"
)

var languages = map[string]func(columns []abi.Field) string{"go": goSource, "rust": rustSource, "python": pythonSource}

// Languages returns the names that Print takes.
func Languages() []string { return slices.Sorted(maps.Keys(languages)) }

// Print prints the columns, and then their declaration in one of Languages.
func Print(w io.Writer, columns []abi.Field, language string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "COLUMN\tTYPE\tNULLS") // Flush reports errors
	for _, c := range columns {
		nulls := "no"
		if c.Optional {
			nulls = "yes"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", printable(c.Name), printable(logical.Name(c)), nulls)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprint(w, "\n", languages[language](columns))
	return err
}

// printable quotes a name that a terminal would not show as it is.
func printable(name string) string {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(name)
	}
	return name
}

// words returns the runs of ASCII letters and digits in a name, in lower case. A capital after a small letter starts one too.
func words(name string) []string {
	var spaced []rune
	var last rune
	for _, r := range name {
		isWordPart := r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
		if !isWordPart || unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced = append(spaced, ' ')
		}
		if isWordPart {
			spaced = append(spaced, unicode.ToLower(r))
		}
		last = r
	}
	all := strings.Fields(string(spaced))
	if len(all) == 0 || unicode.IsDigit(rune(all[0][0])) {
		return append([]string{"column"}, all...)
	}
	return all
}

func snakeCase(name string) string { return strings.Join(words(name), "_") }

func camelCase(name string) string {
	var camel strings.Builder
	for _, word := range words(name) {
		camel.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return camel.String()
}

// names hands out identifiers that differ from each other, and from the words that it starts with.
type names map[string]bool

func reserved(list string) names {
	taken := names{}
	for word := range strings.FieldsSeq(list) {
		taken[word] = true
	}
	return taken
}

func (taken names) take(wanted string) string {
	name := wanted
	for n := 2; taken[name]; n++ {
		name = fmt.Sprint(wanted, n)
	}
	taken[name] = true
	return name
}

// source gathers declarations. A type comes after those that it uses.
type source struct {
	strings.Builder
	types names
	used  names // those that must be imported
}

func (s *source) use(name string) {
	if s.used == nil {
		s.used = names{}
	}
	s.used[name] = true
}

// recordName is that of the outermost type.
const recordName = "Record"

// leafOf returns the field that a column's tag speaks of: what its lists and maps hold.
func leafOf(f abi.Field) abi.Field {
	for (f.Type == abi.TypeList || f.Type == abi.TypeMap) && len(f.Fields) > 0 {
		f = f.Fields[len(f.Fields)-1]
	}
	return f
}

// tagsFor returns what the Go SDK needs to be told about a column beyond its type.
func tagsFor(column abi.Field) (tags []string) {
	f := leafOf(column)
	switch f.Type {
	case abi.TypeDecimal:
		tags = append(tags, fmt.Sprint("precision=", logical.Precision(&f)), fmt.Sprint("scale=", f.Scale))
	case abi.TypeUUID, abi.TypeJSON:
		tags = append(tags, string(f.Type))
	}
	if f.Unit != abi.Microseconds {
		tags = append(tags, "unit="+string(f.Unit))
	}
	if f.Local {
		tags = append(tags, "local")
	}
	return tags
}

// keyOf returns the type for a map's key, which no tag can speak of, and so is text unless it is simple.
func keyOf(f abi.Field) abi.Field {
	key := f.Fields[0]
	key.Optional = false
	if len(tagsFor(key)) > 0 || key.Type == abi.TypeBytes || key.Type == abi.TypeFloat {
		return abi.Field{Type: abi.TypeString}
	}
	return key
}

func bitsOf(f abi.Field) int {
	if f.Type == abi.TypeFloat {
		return max(cmp.Or(f.Bits, 64), 32)
	}
	return cmp.Or(f.Bits, 64)
}
