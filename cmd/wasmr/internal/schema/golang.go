package schema

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"wasmr/abi"
)

func goSource(columns []abi.Field) string {
	s := source{types: names{}}
	s.goStruct(recordName, columns)
	return strings.TrimSuffix(s.String(), "\n")
}

func (s *source) goStruct(name string, fields []abi.Field) string {
	name = s.types.take(name)
	var body strings.Builder
	w := tabwriter.NewWriter(&body, 0, 0, 1, ' ', 0)
	members := names{}
	for _, f := range fields {
		member, tags := members.take(camelCase(f.Name)), tagsFor(f)
		if strings.Contains(f.Name, ",") {
			_, _ = fmt.Fprintf(w, "// The column %q has a comma, which a tag cannot hold: read it from an mr.Row.\n", f.Name)
			continue
		}
		if snakeCase(member) != f.Name {
			tags = append([]string{"name=" + f.Name}, tags...)
		}
		_, _ = fmt.Fprintf(w, "%s\t%s%s\n", member, s.goType(f, member), goTag(tags))
	}
	_ = w.Flush() // a Builder takes everything
	s.WriteString("type " + name + " struct {\n")
	for line := range strings.Lines(body.String()) {
		s.WriteString("\t" + line)
	}
	s.WriteString("}\n\n")
	return name
}

func goTag(tags []string) string {
	if len(tags) == 0 {
		return ""
	}
	tag := "mr:" + strconv.Quote(strings.Join(tags, ","))
	if strconv.CanBackquote(tag) {
		return "\t`" + tag + "`"
	}
	return "\t" + strconv.Quote(tag)
}

var goTypes = map[abi.Type]string{
	abi.TypeString: "string", abi.TypeUUID: "string", abi.TypeJSON: "string", abi.TypeBytes: "[]byte", abi.TypeBool: "bool",
	abi.TypeDecimal: "mr.Decimal", abi.TypeDate: "mr.Date", abi.TypeTimestamp: "time.Time", abi.TypeTime: "mr.TimeOfDay",
}

// goType declares any struct that it needs under the given name.
func (s *source) goType(f abi.Field, name string) string {
	typ := goTypes[f.Type]
	switch {
	case f.Type == abi.TypeInt || f.Type == abi.TypeUint || f.Type == abi.TypeFloat:
		typ = fmt.Sprint(f.Type, bitsOf(f))
	case typ != "":
	case len(f.Fields) == 0:
		return "mr.Any"
	case f.Type == abi.TypeTuple:
		typ = s.goStruct(name, f.Fields)
	case f.Type == abi.TypeList && f.Fields[0].Type == abi.TypeUint && f.Fields[0].Bits == 8:
		typ = "[]" + strings.Replace(s.goType(f.Fields[0], name), "uint8", "uint16", 1) // []uint8 would be bytes
	case f.Type == abi.TypeList:
		typ = "[]" + s.goType(f.Fields[0], name)
	default:
		typ = fmt.Sprintf("map[%s]%s", s.goType(keyOf(f), name+"Key"), s.goType(f.Fields[1], name))
	}
	if f.Optional {
		return "*" + typ
	}
	return typ
}
