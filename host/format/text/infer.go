package text

import (
	"cmp"
	"slices"

	"wasmr/abi"
	"wasmr/host/format"
)

// SchemaSample returns how much of a file of text its columns are inferred from. While they are being
// inferred, the type nil is that of a column that has had only nulls.
func SchemaSample(src *format.Source) int {
	const usual = 1 << 20
	return int(min(cmp.Or(src.Memory, usual), usual))
}

// Widen returns a, with a type that also holds b's values. Types with nothing in common give fallback.
func Widen(a, b abi.Field, fallback abi.Type) abi.Field {
	is := func(first, second abi.Type) bool {
		return a.Type == first && b.Type == second || a.Type == second && b.Type == first
	}
	wide := abi.Field{Name: a.Name, Optional: a.Optional, Type: fallback}
	switch {
	case b.Type == abi.TypeNil:
		return a
	case a.Type == abi.TypeNil:
		b.Name, b.Optional = a.Name, a.Optional
		return b
	case a.Type == b.Type && a.Local == b.Local:
		a.Fields = WidenAll(a.Fields, b.Fields, fallback)
		if b.Unit == abi.Nanoseconds {
			a.Unit = b.Unit
		}
		return a
	case is(abi.TypeInt, abi.TypeFloat):
		wide.Type = abi.TypeFloat
	}
	return wide
}

// WidenAll returns the columns of two samples together.
func WidenAll(a, b []abi.Field, fallback abi.Type) []abi.Field {
	a = slices.Clone(a)
	for _, f := range b {
		at := slices.IndexFunc(a, func(other abi.Field) bool { return other.Name == f.Name })
		if at < 0 {
			a = append(a, f)
		} else {
			a[at] = Widen(a[at], f, fallback)
		}
	}
	return a
}

// Settle gives the type fallback to inferred fields that the samples said nothing about.
func Settle(fields []abi.Field, fallback abi.Type) {
	for i := range fields {
		f := &fields[i]
		if f.Type == abi.TypeNil || f.Type == abi.TypeTuple && len(f.Fields) == 0 {
			f.Type = fallback
		}
		Settle(f.Fields, fallback)
	}
}
