package table

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// Reasons to refuse a record.
var (
	ErrNotUTF8   = errors.New("it holds a string that is not UTF-8; declare the field as bytes, or use --format msgpack")
	errNotFinite = errors.New("it holds NaN or an infinity, which JSON can spell only as a string; declare the field as a float, or use --format msgpack")
	errMapKey    = errors.New("it holds a map with a key that is nil, or is an array or map of no declared type; --format msgpack can hold it")
)

// AppendJSON appends the value at i, and returns its end. The field tells bytes from text, objects
// from arrays, and dates and decimals from integers.
func (p Printer) AppendJSON(dst []byte, f *abi.Field, b []byte, i int) (_ []byte, next int, err error) {
	return p.appendJSON(dst, f, b, i, 0)
}

func (p Printer) appendJSON(dst []byte, f *abi.Field, b []byte, i, depth int) (_ []byte, next int, err error) {
	h, body := abi.ReadHead(b, i)
	switch {
	case body == abi.Invalid:
		return nil, 0, abi.ErrMalformed
	case depth > abi.MaxDepth:
		return nil, 0, ErrTooDeep
	}
	quoted := false
	switch h.Kind {
	case abi.KindNil:
		return append(dst, "null"...), body, nil
	case abi.KindString:
		next = body + int(h.N)
		dst, err = p.appendJSONString(dst, b[body:next], f.Type == abi.TypeBytes || f.Type == abi.TypeInferred && IsBin(b[i]))
		return dst, next, err
	case abi.KindArray:
		return p.appendArray(dst, f, b, body, int(h.N), depth+1)
	case abi.KindMap:
		return p.appendObject(dst, f, b, body, int(h.N), depth+1)
	case abi.KindFloat:
		v := math.Float64frombits(h.N)
		quoted = math.IsNaN(v) || math.IsInf(v, 0)
		if quoted && f.Type != abi.TypeFloat && !p.Display {
			return nil, 0, errNotFinite
		}
	case abi.KindInt:
		quoted = f.Type == abi.TypeDate || f.Type == abi.TypeTimestamp || f.Type == abi.TypeTime
	case abi.KindExt:
		next = body + int(h.N)
		if p.Display && !isKnownExtension(b, i) {
			return fmt.Appendf(dst, `{"extension":%d,"hex":"%x"}`, int8(b[body]), b[body+1:next]), next, nil
		}
		quoted = b[body] != abi.ExtWide && b[body] != abi.ExtDecimal
	}
	if !quoted {
		return appendScalar(dst, f, b, i)
	}
	dst, next, err = appendScalar(append(dst, '"'), f, b, i)
	return append(dst, '"'), next, err
}

// IsBin reports whether a string that starts with this byte is MessagePack's bin, which scripts use for bytes.
func IsBin(first byte) bool { return first >= 0xc4 && first <= 0xc6 }

func (p Printer) appendJSONString(dst, s []byte, isBytes bool) ([]byte, error) {
	switch {
	case isBytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), s), '"'), nil
	case utf8.Valid(s):
		return append(appendEscaped(append(dst, '"'), s), '"'), nil
	case p.Display:
		return AppendQuoted(dst, s), nil
	}
	return nil, ErrNotUTF8
}

func (p Printer) appendArray(dst []byte, f *abi.Field, b []byte, i, count, depth int) (_ []byte, next int, err error) {
	named := count == len(f.Fields) && logical.HasNames(f)
	brackets := "[]"
	if named {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for n := range count {
		if n > 0 {
			dst = append(dst, ',')
		}
		inner := logical.Inner(f, n)
		if named {
			dst = append(AppendQuoted(dst, []byte(inner.Name)), ':')
		}
		dst, i, err = p.appendJSON(dst, inner, b, i, depth)
		if err != nil {
			return nil, 0, err
		}
	}
	return append(dst, brackets[1]), i, nil
}

func (p Printer) appendObject(dst []byte, f *abi.Field, b []byte, i, count, depth int) (_ []byte, next int, err error) {
	key, value := &anyField, &anyField
	if f.Type == abi.TypeMap || f.Type == abi.TypeInferred {
		key, value = logical.Inner(f, 0), logical.Inner(f, 1)
	}
	dst = append(dst, '{')
	for n := range count {
		if n > 0 {
			dst = append(dst, ',')
		}
		dst, i, err = p.appendName(dst, key, b, i, depth)
		if err != nil {
			return nil, 0, err
		}
		dst, i, err = p.appendJSON(append(dst, ':'), value, b, i, depth)
		if err != nil {
			return nil, 0, err
		}
	}
	return append(dst, '}'), i, nil
}

// appendName appends a map's key. JSON wants a string there, so any other JSON is put inside one.
func (p Printer) appendName(dst []byte, f *abi.Field, b []byte, i, depth int) (_ []byte, next int, err error) {
	start := len(dst)
	dst, next, err = p.appendJSON(dst, f, b, i, depth)
	if err != nil || dst[start] == '"' {
		return dst, next, err
	}
	nested := dst[start] == '[' || dst[start] == '{'
	if b[i] == abi.NilByte && !p.Display || nested && len(f.Fields) == 0 && (!p.Display || depth > 2) {
		return nil, 0, errMapKey // keys inside keys would double their backslashes at each level
	}
	end := len(dst)
	dst = AppendQuoted(dst, dst[start:end])
	return append(dst[:start], dst[end:]...), next, nil
}

const hexDigits = "0123456789abcdef"

// AppendQuoted appends a JSON string without allocating, which encoding/json cannot do.
// A byte that is not UTF-8 becomes a lone surrogate, from \udc80 to \udcff.
func AppendQuoted(dst, s []byte) []byte {
	dst = append(dst, '"')
	valid := 0
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRune(s[i:])
		if r == utf8.RuneError && size == 1 {
			dst = append(appendEscaped(dst, s[valid:i]), '\\', 'u', 'd', 'c', hexDigits[s[i]>>4], hexDigits[s[i]&15])
			valid = i + 1
		}
		i += size
	}
	return append(appendEscaped(dst, s[valid:]), '"')
}

func appendEscaped(dst, s []byte) []byte {
	plain := 0
	for i, c := range s {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, s[plain:i]...)
		plain = i + 1
		switch c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, `\n`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return append(dst, s[plain:]...)
}
