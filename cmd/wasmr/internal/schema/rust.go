package schema

import (
	"fmt"
	"strings"
	"unicode"

	"wasmr/abi"
	"wasmr/abi/logical"
)

func rustSource(columns []abi.Field) string {
	s := source{types: reserved("Option Vec Self BTreeMap")}
	s.rustStruct(recordName, columns)
	structs := strings.TrimSuffix(s.String(), "\n")
	if s.used["BTreeMap"] {
		return "use std::collections::BTreeMap;\n\n" + structs
	}
	return structs
}

const rustKeywords = `abstract as async await become box break const continue crate do dyn else enum extern false final fn for gen if
	impl in let loop macro match mod move mut override priv pub ref return self static struct super trait true try type typeof
	unsafe unsized use virtual where while yield`

func (s *source) rustStruct(name string, fields []abi.Field) string {
	name = s.types.take(name)
	var body strings.Builder
	members, borrows := reserved(rustKeywords), false
	for _, f := range fields {
		member, typ := members.take(snakeCase(f.Name)), s.rustType(f, camelCase(f.Name))
		var options []string
		if member != f.Name {
			options = append(options, "name = "+rustQuote(f.Name))
		}
		if f.Type == abi.TypeUUID || f.Type == abi.TypeJSON {
			options = append(options, string(f.Type))
		}
		if len(options) > 0 {
			fmt.Fprintf(&body, "    #[mr(%s)]\n", strings.Join(options, ", "))
		}
		fmt.Fprintf(&body, "    %s: %s,\n", member, typ)
		borrows = borrows || strings.Contains(typ, "'a")
	}
	if borrows {
		name += "<'a>"
	}
	fmt.Fprintf(&s.Builder, "#[derive(mr::Data)]\nstruct %s {\n%s}\n\n", name, &body)
	return name
}

func rustQuote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) && r != '"' && r != '\\' {
			quoted.WriteRune(r)
		} else {
			fmt.Fprintf(&quoted, `\u{%x}`, r)
		}
	}
	return `"` + quoted.String() + `"`
}

var (
	rustTypes = map[abi.Type]string{
		abi.TypeString: "&'a mr::Text", abi.TypeUUID: "&'a mr::Text", abi.TypeJSON: "&'a mr::Text", abi.TypeBytes: "&'a [u8]",
		abi.TypeBool: "bool", abi.TypeDate: "mr::Date", abi.TypeTimestamp: "mr::Timestamp", abi.TypeTime: "mr::TimeOfDay",
	}
	rustUnits = map[abi.Unit]string{abi.Milliseconds: "<mr::Millis>", abi.Nanoseconds: "<mr::Nanos>"}
)

// rustType declares any struct that it needs under the given name.
func (s *source) rustType(f abi.Field, name string) string {
	typ := rustTypes[f.Type] + rustUnits[f.Unit]
	switch {
	case f.Type == abi.TypeInt || f.Type == abi.TypeUint || f.Type == abi.TypeFloat:
		typ = fmt.Sprint(string(f.Type[:1]), bitsOf(f))
	case f.Type == abi.TypeDecimal:
		typ = fmt.Sprintf("mr::Decimal<%d, %d>", logical.Precision(&f), f.Scale)
	case f.Local:
		typ = "mr::LocalTimestamp" + rustUnits[f.Unit]
	case typ != "":
	case len(f.Fields) == 0:
		return "mr::Value"
	case f.Type == abi.TypeTuple:
		typ = s.rustStruct(name, f.Fields)
	case f.Type == abi.TypeList:
		typ = fmt.Sprintf("Vec<%s>", s.rustType(f.Fields[0], name))
	default:
		s.use("BTreeMap")
		typ = fmt.Sprintf("BTreeMap<%s, %s>", s.rustType(keyOf(f), name+"Key"), s.rustType(f.Fields[1], name))
	}
	if f.Optional {
		return "Option<" + typ + ">"
	}
	return typ
}
