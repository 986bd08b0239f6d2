package format

import (
	"cmp"
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/convert"
)

// MergeSchemas returns the columns of a table that has files with both schemas. A column that one
// lacks is optional. Where the types differ it has one that holds all values of both, if there is one.
func MergeSchemas(a, b []abi.Field) ([]abi.Field, error) {
	merged, names := slices.Clone(a), convert.Names(a)
	isInBoth := make([]bool, len(a))
	for i, f := range b {
		at := i
		if i >= len(a) || a[i].Name != f.Name {
			var err error
			if at, err = convert.FindName(names, f.Name); err != nil {
				return nil, err
			}
		}
		if at < 0 || isInBoth[at] {
			f.Optional = true
			merged = append(merged, f)
			continue
		}
		both, err := mergeFields(a[at], f)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", convert.ColumnName(f, i), err)
		}
		merged[at], isInBoth[at] = both, true
	}
	for i := range a {
		merged[i].Optional = merged[i].Optional || !isInBoth[i]
	}
	return merged, nil
}

func mergeFields(a, b abi.Field) (abi.Field, error) {
	merged, err := mergeTypes(a, b)
	merged.Name, merged.Optional = a.Name, a.Optional || b.Optional || a.Type == abi.TypeNil || b.Type == abi.TypeNil
	return merged, err
}

func mergeTypes(a, b abi.Field) (_ abi.Field, err error) {
	isExact := func(f abi.Field) bool {
		return f.Type == abi.TypeInt || f.Type == abi.TypeUint || f.Type == abi.TypeDecimal
	}
	isText := func(f abi.Field) bool {
		return f.Type == abi.TypeString || f.Type == abi.TypeUUID || f.Type == abi.TypeJSON
	}
	switch {
	case b.Type == abi.TypeNil || logical.IsOpen(a.Type):
		return a, nil
	case a.Type == abi.TypeNil || logical.IsOpen(b.Type):
		return b, nil
	case a.Type == abi.TypeTuple && b.Type == abi.TypeTuple:
		a.Fields, err = MergeSchemas(a.Fields, b.Fields)
		return a, err
	case a.Type == b.Type && a.Type != abi.TypeDecimal && a.Local == b.Local && len(a.Fields) == len(b.Fields):
		return mergeAlike(a, b)
	case isExact(a) && isExact(b):
		scale := max(a.Scale, b.Scale)
		if precision := max(wholeDigits(a), wholeDigits(b)) + scale; precision <= abi.MaxPrecision {
			return abi.Field{Type: abi.TypeDecimal, Precision: precision, Scale: scale}, nil
		}
	case isText(a) && isText(b):
		return abi.Field{Type: abi.TypeString}, nil
	case isText(a) && b.Type == abi.TypeBytes, a.Type == abi.TypeBytes && isText(b):
		return abi.Field{Type: abi.TypeBytes}, nil
	}
	return a, fmt.Errorf("it is %s in one file and %s in another", logical.Name(a), logical.Name(b))
}

// mergeAlike merges two fields of one type.
func mergeAlike(a, b abi.Field) (_ abi.Field, err error) {
	if cmp.Or(b.Bits, 64) > cmp.Or(a.Bits, 64) {
		a.Bits = b.Bits
	}
	if b.Unit.PerSecond() > a.Unit.PerSecond() {
		a.Unit = b.Unit
	}
	a.Fields = slices.Clone(a.Fields)
	for i := 0; i < len(a.Fields) && err == nil; i++ {
		a.Fields[i], err = mergeFields(a.Fields[i], b.Fields[i])
	}
	return a, err
}

// wholeDigits returns how many digits a number may have before its point.
func wholeDigits(f abi.Field) int {
	if f.Type == abi.TypeDecimal {
		return logical.Precision(&f) - f.Scale
	}
	largest := uint64(1<<cmp.Or(f.Bits, 64) - 1)
	if f.Type == abi.TypeInt {
		largest /= 2
	}
	return logical.Digits(abi.Int128{Low: largest})
}
