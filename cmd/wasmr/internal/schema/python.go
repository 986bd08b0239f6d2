package schema

import (
	"fmt"
	"strconv"
	"strings"

	"wasmr/abi"
)

func pythonSource(columns []abi.Field) string {
	s := source{types: reserved("Annotated Any Decimal UUID None True False")}
	s.pythonClass(recordName, columns)
	classes := strings.TrimSuffix(s.String(), "\n\n")
	imports := "from dataclasses import dataclass\n"
	for _, module := range []struct{ name, members string }{{"datetime", "date datetime time"}, {"decimal", "Decimal"}, {"typing", "Annotated Any"}, {"uuid", "UUID"}} {
		var used []string
		for member := range strings.FieldsSeq(module.members) {
			if s.used[member] {
				used = append(used, member)
			}
		}
		if len(used) > 0 {
			imports += fmt.Sprintf("from %s import %s\n", module.name, strings.Join(used, ", "))
		}
	}
	return imports + "\nimport wasmr as mr\n\n\n" + classes
}

const pythonKeywords = `and as assert async await break class continue def del elif else except finally for from global if import
	in is lambda nonlocal not or pass raise return try while with yield`

func (s *source) pythonClass(name string, fields []abi.Field) string {
	name = s.types.take(name)
	var body strings.Builder
	members := reserved(pythonKeywords)
	for _, f := range fields {
		member := members.take(snakeCase(f.Name))
		var settings []string
		if member != f.Name {
			settings = append(settings, "name="+strconv.Quote(f.Name))
		}
		fmt.Fprintf(&body, "    %s: %s\n", member, s.pythonType(f, camelCase(f.Name), settings))
	}
	fmt.Fprintf(&s.Builder, "@dataclass\nclass %s:\n%s\n\n", name, &body)
	return name
}

var pythonTypes = map[abi.Type]string{
	abi.TypeString: "str", abi.TypeJSON: "str", abi.TypeUUID: "UUID", abi.TypeBytes: "bytes", abi.TypeBool: "bool",
	abi.TypeInt: "int", abi.TypeFloat: "float", abi.TypeDecimal: "Decimal", abi.TypeDate: "date", abi.TypeTimestamp: "datetime", abi.TypeTime: "time",
}

// pythonType declares any class that it needs under the given name.
func (s *source) pythonType(f abi.Field, name string, settings []string) string {
	typ := pythonTypes[f.Type]
	switch {
	case typ != "":
	case f.Type == abi.TypeUint && bitsOf(f) < 64:
		typ = "int"
	case len(f.Fields) == 0:
		typ, f.Optional = "Any", false
	case f.Type == abi.TypeTuple:
		typ = s.pythonClass(name, f.Fields)
	case f.Type == abi.TypeList:
		typ = fmt.Sprintf("list[%s]", s.pythonType(f.Fields[0], name, nil))
	default:
		typ = fmt.Sprintf("dict[%s, %s]", s.pythonType(f.Fields[0], name+"Key", nil), s.pythonType(f.Fields[1], name, nil))
	}
	s.use(typ)
	if f.Optional {
		typ += " | None"
	}
	if f.Type == abi.TypeDecimal {
		settings = append(settings, fmt.Sprint("scale=", f.Scale))
	}
	if f.Local {
		settings = append(settings, "local=True")
	}
	if len(settings) == 0 {
		return typ
	}
	s.use("Annotated")
	return fmt.Sprintf("Annotated[%s, mr.Column(%s)]", typ, strings.Join(settings, ", "))
}
