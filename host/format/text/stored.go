package text

import (
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format"
	"wasmr/host/format/convert"
)

// NeedsStoredType reports whether a column of wasmr's own output must be read in the type that it was
// written in, and then converted, because its text alone would mean something else.
func NeedsStoredType(stored, declared abi.Field) bool {
	isSpelled := func(t abi.Type) bool { return t == abi.TypeBytes || t == abi.TypeJSON || logical.IsCounted(t) }
	if logical.IsOpen(declared.Type) {
		return !logical.IsOpen(stored.Type)
	}
	return logical.Contains(&stored, isSpelled) && !haveSameTypes(stored, declared)
}

func haveSameTypes(a, b abi.Field) bool {
	return a.Type == b.Type && slices.EqualFunc(a.Fields, b.Fields, haveSameTypes)
}

// StoredColumns returns the columns to read from a file in place of the declared ones. If their types
// differ, it also returns a function that makes an Encode for them into one for the declared ones.
func StoredColumns(declared []abi.Field, dialect *format.Dialect) ([]abi.Field, func(Encode) Encode) {
	if !dialect.Own {
		return declared, nil
	}
	stored, differ := withoutLayouts(declared), false
	names := convert.Names(dialect.Columns)
	for i, f := range stored {
		at, _ := convert.FindName(names, f.Name) // the reader reports a name that is there twice
		if at >= 0 && f.Type != abi.TypeNil {
			stored[i], differ = dialect.Columns[at], true
			stored[i].Name, stored[i].Optional = f.Name, stored[i].Optional || f.Optional
		}
	}
	if !differ {
		return stored, nil
	}
	return stored, func(encode Encode) Encode {
		r := &retyper{encode: encode, stored: stored, declared: convert.NewAll(withoutLayouts(declared))}
		return r.appendRecord
	}
}

// withoutLayouts is for wasmr's own output, which has the ISO spellings.
func withoutLayouts(fields []abi.Field) []abi.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Layout, fields[i].Fields = "", withoutLayouts(fields[i].Fields)
	}
	return fields
}

type retyper struct {
	encode         Encode
	stored         []abi.Field
	declared       []convert.Column
	record, tagged []byte
}

func (r *retyper) appendRecord(dst, line []byte) (_ []byte, err error) {
	r.record, err = r.encode(r.record[:0], line)
	if err != nil {
		return nil, err
	}
	_, at := abi.ReadHead(r.record, 0)
	dst = append(dst, r.record[:at]...)
	for i := range r.declared {
		r.tagged, at, err = logical.TagAndName(r.tagged[:0], &r.stored[i], r.record, at)
		if err == nil {
			dst, err = r.declared[i].AppendValue(dst, r.tagged)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", convert.ColumnName(r.stored[i], i), err)
		}
	}
	return dst, nil
}
