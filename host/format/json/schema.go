package json

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
)

// maxInferredFields is the most that an object may have and still be taken for a tuple.
const maxInferredFields = 2000

// schema infers the columns from the first lines of a file.
func schema(in abi.Input, src *format.Source) ([]abi.Field, error) {
	w := window.New(src.Stream, src.Base)
	defer w.Release()
	f := text.NewFramer(in, &src.Dialect)
	if _, err := text.Begin(w, f, &src.Dialect); err != nil {
		return nil, err
	}
	first, _, _ := f.Next(w) // the sample has at least this line, however long it is
	sample, err := w.Sample(len(first) + text.SchemaSample(src))
	if err != nil {
		return nil, err
	}
	root := abi.Field{Type: abi.TypeNil}
	var p parser
	f.Records(sample, func(line []byte) {
		line = bytes.TrimPrefix(line, []byte(text.ByteOrderMark))
		p.Reset(line, 0)
		if p.Peek() == '{' && p.Skip() != nil && p.End() == nil {
			p.Reset(line, 0)
			p.widen(&root, 0)
		}
	})
	if root.Type != abi.TypeTuple && len(bytes.TrimSpace(first)) > 0 {
		return nil, errors.New("its lines are not JSON objects with a fixed set of members, so it has no columns")
	}
	return root.Fields, nil
}

// widen reads a valid value, and makes f a type that holds it too. Objects become tuples.
func (p *parser) widen(f *abi.Field, depth int) {
	first, kind := p.Peek(), abi.TypeTuple
	if first == '[' {
		kind = abi.TypeList
	}
	if first != '{' && first != '[' {
		*f = text.Widen(*f, abi.Field{Type: scalarType(p.Skip())}, abi.TypeAny)
		return
	}
	if f.Type != abi.TypeNil && f.Type != kind || depth >= abi.MaxDepth-2 {
		p.Skip()
		f.Type, f.Fields = abi.TypeAny, nil
		return
	}
	f.Type = kind
	if kind == abi.TypeList && f.Fields == nil {
		f.Fields = []abi.Field{{Type: abi.TypeNil, Optional: true}}
	}
	for n := 0; p.More(n, first+2); n++ {
		field := 0
		if kind == abi.TypeTuple {
			field = fieldFor(f, n, p.Key())
		}
		p.widen(&f.Fields[field], depth+1)
	}
	if len(f.Fields) > maxInferredFields {
		f.Type, f.Fields = abi.TypeAny, nil
	}
}

// fieldFor returns the index of the tuple's field for an object's nth member, which it adds if it is new.
func fieldFor(tuple *abi.Field, n int, name []byte) int {
	if n < len(tuple.Fields) && tuple.Fields[n].Name == string(name) {
		return n
	}
	searched := tuple.Fields[:min(len(tuple.Fields), maxInferredFields)]
	at := slices.IndexFunc(searched, func(f abi.Field) bool { return f.Name == string(name) })
	if at >= 0 {
		return at
	}
	tuple.Fields = append(tuple.Fields, abi.Field{Name: string(name), Type: abi.TypeNil, Optional: true})
	return len(tuple.Fields) - 1
}

func scalarType(value []byte) abi.Type {
	switch value[0] {
	case '"':
		return abi.TypeString
	case 'n':
		return abi.TypeNil
	case 't', 'f':
		return abi.TypeBool
	}
	if bytes.ContainsAny(value, ".eENI") {
		return abi.TypeFloat
	}
	if _, err := strconv.ParseInt(string(value), 10, 64); err != nil {
		return abi.TypeAny
	}
	return abi.TypeInt
}
