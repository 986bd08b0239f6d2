package mrtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"wasmr/abi"
)

func appendMissing(b []byte, f abi.Field, where string) []byte {
	if !f.Optional && f.Type != abi.TypeNil {
		failf("%s: %s is missing", where, f.Name)
	}
	return append(b, abi.NilByte)
}

// appendCell converts text to a column's type.
func appendCell(b []byte, f abi.Field, text, where string) []byte {
	number := strings.TrimSpace(text)
	check := func(err error) {
		if err != nil {
			failf("%s: %s is %q, which is not of type %s", where, f.Name, text, f.Type)
		}
	}
	switch {
	case f.Type == abi.TypeNil || f.Optional && text == "":
		return append(b, abi.NilByte)
	case f.Type == abi.TypeBool:
		v, err := strconv.ParseBool(number)
		check(err)
		return abi.AppendBool(b, v)
	case f.Type == abi.TypeFloat:
		v, err := strconv.ParseFloat(number, 64)
		check(err)
		return abi.AppendFloat(b, v)
	case f.Type == abi.TypeInt || f.Type == abi.TypeDecimal:
		whole, fraction, _ := strings.Cut(number, ".")
		if fraction = strings.TrimRight(fraction, "0"); len(fraction) <= f.Scale && number != "" {
			number = whole + fraction + strings.Repeat("0", f.Scale-len(fraction))
		}
		if v, err := strconv.ParseUint(number, 10, 64); err == nil {
			return abi.AppendUint(b, v)
		}
		v, err := strconv.ParseInt(number, 10, 64)
		check(err)
		return abi.AppendInt(b, v)
	}
	return abi.AppendString(b, text)
}

func parseJSON(columns []abi.Field, line, where string) []byte {
	var value any
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		failf("%s: %w", where, err)
	}
	if columns == nil {
		return appendAny(nil, value, where)
	}
	return appendJSON(nil, abi.Field{Name: "the line", Type: abi.TypeTuple, Fields: columns}, value, where)
}

func appendJSON(b []byte, f abi.Field, value any, where string) []byte {
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	switch {
	case f.Type == abi.TypeAny:
		return appendAny(b, value, where)
	case value == nil:
		return appendMissing(b, f, where)
	case f.Type == abi.TypeTuple && isObject:
		names := slices.Sorted(maps.Keys(object))
		b = abi.AppendArray(b, len(f.Fields))
		for _, field := range f.Fields {
			var member any
			if i := indexOfName(names, field.Name); i >= 0 {
				member = object[names[i]]
			}
			b = appendJSON(b, field, member, where)
		}
	case f.Type == abi.TypeList && isList:
		b = abi.AppendArray(b, len(list))
		for _, item := range list {
			b = appendJSON(b, f.Fields[0], item, where)
		}
	case isObject || isList || f.Type == abi.TypeTuple || f.Type == abi.TypeList:
		failf("%s: %s is not of type %s", where, f.Name, f.Type)
	default:
		f.Optional = false // an empty string is not a missing one
		return appendCell(b, f, fmt.Sprint(value), where)
	}
	return b
}

func appendAny(b []byte, value any, where string) []byte {
	switch v := value.(type) {
	case nil:
		b = append(b, abi.NilByte)
	case bool:
		b = abi.AppendBool(b, v)
	case string:
		b = abi.AppendString(b, v)
	case json.Number:
		f := abi.Field{Name: "a number", Type: abi.TypeInt}
		if strings.ContainsAny(string(v), ".eE") {
			f.Type = abi.TypeFloat
		}
		b = appendCell(b, f, string(v), where)
	case []any:
		b = abi.AppendArray(b, len(v))
		for _, item := range v {
			b = appendAny(b, item, where)
		}
	case map[string]any:
		b = abi.AppendMap(b, len(v))
		for _, name := range slices.Sorted(maps.Keys(v)) {
			b = appendAny(abi.AppendString(b, name), v[name], where)
		}
	}
	return b
}
