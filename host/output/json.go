package output

import (
	"encoding/base64"
	"errors"
	"math"
	"unicode/utf8"

	"wasmr/abi"
	"wasmr/internal/overcopy"
)

var (
	errNotUTF8   = errors.New("it holds a string that is not UTF-8; declare the field as bytes, or use --format msgpack")
	errNotFinite = errors.New("it holds NaN or an infinity, which JSON lacks; --format msgpack can hold it")
	errMapKey    = errors.New("it holds a map whose key is no string, number or bool; --format msgpack can hold it")
)

func (t *table) appendJSONLine(dst, b []byte) (_ []byte, err error) {
	if start := t.loneObject(b); start >= 0 {
		dst, _, err = appendJSON(dst, b, start, &anyField, 0)
		return append(dst, '\n'), err
	}
	dst = append(dst, '{')
	for i := range t.cells {
		dst = overcopy.Append(dst, t.labels[i])
		switch c, f := &t.cells[i], &t.columns[i]; {
		case c.Kind == abi.KindInt:
			dst = c.appendScalar(dst, b)
		case f.Type != abi.TypeBytes && c.isPlain(b, '\\', '\\'):
			dst = append(overcopy.Append(append(dst, '"'), b[c.body:c.end]), '"')
		default:
			if dst, _, err = appendJSON(dst, b, c.start, f, 0); err != nil {
				return nil, err
			}
		}
		dst = append(dst, ',')
	}
	return append(dst[:len(dst)-1], '}', '\n'), nil
}

// loneObject returns the start of the map that is all there is to a record, or -1 if there is none
// or the plugin has named it. So a line of JSON that a job passes through comes out as it went in.
func (t *table) loneObject(b []byte) int {
	start, name := 0, t.out.Key.Name
	if b[0] == abi.NilByte {
		start, name = 1, t.out.Value.Name
	} else if t.cells[0].Kind != abi.KindMap || t.cells[0].start != 0 || b[t.cells[0].end] != abi.NilByte {
		return -1
	}
	if h, _ := abi.ReadHead(b, start); h.Kind != abi.KindMap || name != "" {
		return -1
	}
	return start
}

var anyField abi.Field

// appendJSON appends the value at i. Its field tells bytes from text, and objects from arrays.
func appendJSON(dst, b []byte, i int, f *abi.Field, depth int) ([]byte, int, error) {
	h, next := abi.ReadHead(b, i)
	switch {
	case next == abi.Invalid:
		return nil, 0, abi.ErrMalformed
	case depth > abi.MaxDepth:
		return nil, 0, errTooDeep
	}
	switch h.Kind {
	case abi.KindNil:
		return append(dst, "null"...), next, nil
	case abi.KindString:
		s := b[next : next+int(h.N)]
		if f.Type == abi.TypeBytes {
			return append(base64.StdEncoding.AppendEncode(append(dst, '"'), s), '"'), next + len(s), nil
		}
		if !utf8.Valid(s) {
			return nil, 0, errNotUTF8
		}
		return appendQuoted(dst, s), next + len(s), nil
	case abi.KindArray:
		return appendJSONArray(dst, b, next, h.N, f, depth+1)
	case abi.KindMap:
		return appendJSONObject(dst, b, next, h.N, depth+1)
	case abi.KindExt:
		return nil, 0, errExtension
	case abi.KindFloat:
		if v := math.Float64frombits(h.N); math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, 0, errNotFinite
		}
	}
	return appendScalar(dst, h, b[i]), next, nil
}

func appendJSONArray(dst, b []byte, i int, n uint64, f *abi.Field, depth int) (_ []byte, _ int, err error) {
	tuple := f.Type == abi.TypeTuple && uint64(len(f.Fields)) == n
	named := tuple && n > 0
	for k := 0; named && k < len(f.Fields); k++ {
		named = f.Fields[k].Name != ""
	}
	brackets := "[]"
	if named {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for k := range n {
		if k > 0 {
			dst = append(dst, ',')
		}
		sub := &anyField
		if tuple {
			sub = &f.Fields[k]
		} else if f.Type == abi.TypeList && len(f.Fields) > 0 {
			sub = &f.Fields[0]
		}
		if named {
			dst = append(appendQuoted(dst, []byte(sub.Name)), ':')
		}
		if dst, i, err = appendJSON(dst, b, i, sub, depth); err != nil {
			return nil, 0, err
		}
	}
	return append(dst, brackets[1]), i, nil
}

func appendJSONObject(dst, b []byte, i int, n uint64, depth int) (_ []byte, _ int, err error) {
	dst = append(dst, '{')
	for k := range n {
		if k > 0 {
			dst = append(dst, ',')
		}
		switch h, next := abi.ReadHead(b, i); {
		case h.Kind == abi.KindString || next == abi.Invalid:
			dst, i, err = appendJSON(dst, b, i, &anyField, depth)
		case h.Kind == abi.KindNil || h.Kind > abi.KindString:
			err = errMapKey
		default:
			dst, i = append(appendScalar(append(dst, '"'), h, b[i]), '"'), next
		}
		if err == nil {
			dst, i, err = appendJSON(append(dst, ':'), b, i, &anyField, depth)
		}
		if err != nil {
			return nil, 0, err
		}
	}
	return append(dst, '}'), i, nil
}

// appendQuoted appends a JSON string without allocating, which encoding/json cannot do.
func appendQuoted(dst, s []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	plain := 0
	for i, c := range s {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, plain = append(dst, s[plain:i]...), i+1
		switch c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, `\n`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, s[plain:]...), '"')
}
