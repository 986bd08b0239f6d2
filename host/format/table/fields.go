package table

import (
	"bytes"
	"errors"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// A Printer prints values as text and as JSON. The zero value refuses what would not read back.
type Printer struct {
	// Display is for people, and prints every value. A string that would break a line of text is
	// quoted as in JSON. In JSON, a byte that is not UTF-8 becomes a lone surrogate, as in Python.
	Display bool

	keepBreaks bool // leave a string as it is, though Display is set
}

// Reasons to refuse a record.
var (
	ErrTooDeep   = errors.New("it is nested too deep to be read back")
	errExtension = errors.New("it holds a MessagePack extension, which only --format msgpack can hold")
)

var anyField abi.Field

// AppendText appends one MessagePack value as text output would print it, with nothing escaped.
// It is for messages and previews, so it takes any bytes.
func AppendText(dst, value []byte) []byte {
	if len(value) > 0 && value[0] == abi.NilByte {
		return append(dst, "nil"...)
	}
	line := Line{Printer: Printer{Display: true, keepBreaks: true}, Text: dst}
	_, err := line.Append(&anyField, value, 0)
	if err != nil {
		return append(dst, "<no text form>"...)
	}
	return line.Text[:len(line.Text)-1]
}

// A Line collects the fields of text output, each with a tab after it.
type Line struct {
	Printer
	Text   []byte
	Fields int
}

// Append adds the value at i, with a field for each value in its arrays, and returns its end.
func (l *Line) Append(f *abi.Field, b []byte, i int) (next int, err error) {
	// The values inside an array that f does not describe join the loop, so that nesting
	// which the guest controls costs no stack.
	for pending := uint64(1); pending > 0 && err == nil; pending-- {
		h, body := abi.ReadHead(b, i)
		switch {
		case body == abi.Invalid:
			return abi.Invalid, abi.ErrMalformed
		case h.Kind == abi.KindArray && h.N > 0 && len(f.Fields) > 0:
			return l.appendItems(f, b, body, int(h.N))
		case h.Kind == abi.KindArray && h.N > 0:
			pending += h.N
			i = body
			continue
		case h.Kind == abi.KindNil:
			l.appendNull(f)
			i = body
			continue
		case h.Kind == abi.KindArray:
			i = body
		case h.Kind == abi.KindString:
			i = body + int(h.N)
			l.appendString(b[body:i])
		case h.Kind == abi.KindInt && isPlainInteger(f):
			l.Text, i = AppendInt(l.Text, int64(h.N)), body
		case h.Kind == abi.KindMap, h.Kind == abi.KindExt && l.Display && !isKnownExtension(b, i):
			l.Text, i, err = l.AppendJSON(l.Text, f, b, i)
		default:
			l.Text, i, err = appendScalar(l.Text, f, b, i)
		}
		l.endField()
	}
	return i, err
}

func (l *Line) endField() {
	l.Text = append(l.Text, '\t')
	l.Fields++
}

func (l *Line) appendItems(f *abi.Field, b []byte, i, count int) (next int, err error) {
	for n := 0; n < count && err == nil; n++ {
		i, err = l.Append(logical.Inner(f, n), b, i)
	}
	return i, err
}

// appendNull gives a null tuple as many empty fields as any other, so that later fields keep their places.
func (l *Line) appendNull(f *abi.Field) {
	if f.Type != abi.TypeTuple || len(f.Fields) == 0 {
		l.endField()
		return
	}
	for i := range f.Fields {
		l.appendNull(&f.Fields[i])
	}
}

func (l *Line) appendString(s []byte) {
	if l.Display && !l.keepBreaks && bytes.ContainsAny(s, "\t\n\r") {
		l.Text = AppendQuoted(l.Text, s)
	} else {
		l.Text = append(l.Text, s...)
	}
}

// appendScalar appends the text of a value that is not an array or a map, and returns its end.
func appendScalar(dst []byte, f *abi.Field, b []byte, i int) (_ []byte, next int, err error) {
	dst, next, err = logical.AppendText(dst, f, b, i)
	if err != nil && errors.Is(err, logical.ErrNoText) {
		err = errExtension
	}
	return dst, next, err
}

func isKnownExtension(b []byte, i int) bool {
	_, afterWide := abi.ReadInt128(b, i)
	_, afterTagged := logical.ReadTagged(b, i)
	return afterWide != abi.Invalid || afterTagged != abi.Invalid
}
