package infer

import (
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/table"
)

// In reports whether f or a field inside it is inferred.
func In(f *abi.Field) bool {
	return logical.Contains(f, func(t abi.Type) bool { return t == abi.TypeInferred })
}

// Needed reports whether an output's types must be known before it is written. Text and MessagePack
// take values as they come.
func Needed(out abi.Output) bool {
	asTheyCome := out.Format == "" || out.Format == abi.FormatText || out.Format == abi.FormatMsgpack
	return (In(&out.Key) || In(&out.Value)) && (!asTheyCome || len(out.PartitionBy) > 0)
}

// Output returns an output with the types of the keys and values that were seen, and with its Columns as their names.
func Output(declared abi.Output, key, value *Shape) (abi.Output, error) {
	out := resolveTypes(declared, key, value)
	if key.Seen == 0 {
		return withoutRecords(out, declared), nil
	}
	err := nameColumns(&out, declared.Columns)
	if err != nil {
		return out, err
	}
	nameNulls(&out.Key, "key")
	nameNulls(&out.Value, "value")
	if out.Format == abi.FormatParquet || out.Format == abi.FormatAvro {
		err = refuseMixed(out, declared)
	}
	return out, err
}

func resolveTypes(declared abi.Output, key, value *Shape) abi.Output {
	out := declared
	out.Columns = nil
	if !passesObjects(declared, key, value) {
		out.Key, out.Value = key.resolve(declared.Key, 0), value.resolve(declared.Value, 0)
	}
	return out
}

// withoutRecords gives an empty output the columns that it names, with no types.
func withoutRecords(out, declared abi.Output) abi.Output {
	if declared.Key.Type != abi.TypeInferred {
		return out
	}
	names := slices.Clone(declared.Columns)
	if len(names) == 0 {
		names = append([]string{"key", "value"}, declared.PartitionBy...)
	}
	out.Key, out.Value = abi.Field{Type: abi.TypeTuple}, abi.Field{Type: abi.TypeNil}
	for _, name := range names {
		out.Key.Fields = append(out.Key.Fields, abi.Field{Name: name, Type: abi.TypeNil, Optional: true})
	}
	return out
}

// passesObjects reports whether each record is one map, which JSON Lines prints as it is.
func passesObjects(declared abi.Output, key, value *Shape) bool {
	alone := key.Seen == kindMap && value.Seen == hasNil || key.Seen == hasNil && value.Seen == kindMap
	return alone && declared.Format == abi.FormatJSONL && len(declared.Columns) == 0 && len(declared.PartitionBy) == 0
}

// nameColumns gives names to the key's columns and then the value's. A side that was always nil is a
// column only if there is a name for it.
func nameColumns(out *abi.Output, names []string) error {
	if len(names) == 0 {
		return nil
	}
	var all, notNil []*abi.Field
	for _, side := range []*abi.Field{&out.Key, &out.Value} {
		columns := []*abi.Field{side}
		if side.Type == abi.TypeTuple {
			columns = nil
			for n := range side.Fields {
				columns = append(columns, &side.Fields[n])
			}
		}
		all = append(all, columns...)
		if side.Type != abi.TypeNil {
			notNil = append(notNil, columns...)
		}
	}
	if len(names) != len(all) {
		all = notNil
	}
	if len(names) != len(all) {
		return fmt.Errorf("the job names %d columns (%s), and its records have %d: the key is %s, and the value is %s",
			len(names), strings.Join(names, ", "), len(all), logical.Name(out.Key), logical.Name(out.Value))
	}
	for n, column := range all {
		column.Name = names[n]
	}
	return nil
}

// nameNulls keeps a column for a tuple's field that was always nil, which a table gives only to one with a name.
func nameNulls(side *abi.Field, prefix string) {
	if side.Type == abi.TypeNil && side.Name == "" {
		side.Optional = false
	}
	for n := 0; side.Type == abi.TypeTuple && n < len(side.Fields); n++ {
		f := &side.Fields[n]
		if f.Type == abi.TypeNil && f.Optional && f.Name == "" {
			f.Name = fmt.Sprint(prefix, "_", n+1)
		}
	}
}

// refuseMixed refuses a column that a typed file could hold only by turning its values into strings.
func refuseMixed(out, declared abi.Output) error {
	isAny := func(t abi.Type) bool { return t == abi.TypeAny }
	if logical.Contains(&declared.Key, isAny) || logical.Contains(&declared.Value, isAny) {
		return nil // the plugin asked for that
	}
	for _, column := range table.New(out, false).Columns {
		if logical.Contains(&column, isAny) {
			return fmt.Errorf("the column %s holds values of several kinds, such as strings and numbers, and %s needs one; "+
				"emit one kind, with a null for a missing value, or use --format jsonl", column.Name, out.Format)
		}
	}
	return nil
}
