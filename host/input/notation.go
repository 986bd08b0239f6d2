package input

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"wasmr/abi"
)

// notation is what is known of how a file writes numbers: 1,234.5 or 1.234,5.
type notation uint8

const (
	notationPlain   notation = iota // a point and no groups, as in JSON
	notationLikely                  // the same, but 1.000 is a doubtful way to write an integer
	notationUnknown                 // the file has semicolons, as where the comma is the decimal mark
	notationPoint
	notationComma
)

func notationOf(decimalMark string) (notation, error) {
	switch decimalMark {
	case "":
		return notationLikely, nil
	case ".":
		return notationPoint, nil
	case ",":
		return notationComma, nil
	}
	return 0, fmt.Errorf(`the decimal mark must be "." or ",", not %q`, decimalMark)
}

var errNotation = errors.New(`could be written with a decimal comma or with thousands separators: give --decimal-mark "," or "."`)

// groupMarks never stand for the decimal mark.
var groupMarks = [][]byte{[]byte(" "), []byte("'"), []byte("\u00a0"), []byte("\u202f"), []byte("’")}

// rewrite appends a number with a point and no groups, if it is well formed in this notation.
func (n notation) rewrite(dst, text []byte) (_ []byte, ok bool) {
	mark, group := byte('.'), byte(',')
	if n == notationComma {
		mark, group = group, mark
	}
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		dst, text = append(dst, text[0]), text[1:]
	}
	first, run, grouped := len(dst), 0, false
	for len(text) > 0 && text[0] != mark && text[0]|0x20 != 'e' {
		size := 1
		if text[0]-'0' <= 9 {
			dst, run = append(dst, text[0]), run+1
		} else {
			if i := slices.IndexFunc(groupMarks, func(m []byte) bool { return bytes.HasPrefix(text, m) }); i >= 0 {
				size = len(groupMarks[i])
			} else if text[0] != group {
				return dst, false
			}
			if run == 0 || run > 3 || grouped && run != 3 || dst[first] == '0' {
				return dst, false
			}
			run, grouped = 0, true
		}
		text = text[size:]
	}
	if len(text) > 0 && text[0] == mark {
		dst, text = append(dst, '.'), text[1:]
	}
	return append(dst, text...), (!grouped || run == 3) && len(bytes.Trim(text, "0123456789eE+-")) == 0
}

// fits reports in which notations text is a number. Digits alone say nothing, and fit neither.
func fits(text []byte) (point, comma bool) {
	var buf [32]byte
	if _, _, sign := plainNumber(text); sign != 0 && bytes.IndexByte(text, '.') < 0 || !bytes.ContainsAny(text, "0123456789") {
		return false, false
	}
	_, point = notationPoint.rewrite(buf[:0], text)
	_, comma = notationComma.rewrite(buf[:0], text)
	return point, comma
}

// doubtsPoint reports whether a number with a point may not be what it seems.
func (c *column) doubtsPoint() bool {
	return c.notation == notationUnknown || c.notation == notationComma || c.notation == notationLikely && c.Type == abi.TypeInt
}

// appendNumber appends a number that is not empty, in the column's notation.
func (c *column) appendNumber(dst, text []byte) ([]byte, error) {
	if rest, ok := bytes.CutPrefix(text, []byte("−")); ok {
		text = append([]byte("-"), rest...)
	}
	point, comma := fits(text)
	switch known := c.notation >= notationPoint; {
	case known && (point || comma):
		var ok bool
		if c.rewritten, ok = c.notation.rewrite(c.rewritten[:0], text); !ok {
			return nil, errors.New("does not have the file's decimal mark (see --decimal-mark)")
		}
		text = c.rewritten
	case point && comma && c.doubtsPoint() && bytes.ContainsRune(text, '.'):
		return nil, errNotation
	}
	var err error
	if c.kind == kindFloat {
		var v float64
		v, err = parseFloat(text)
		dst = abi.AppendFloat(dst, v)
	} else {
		var v int64
		v, err = parseDecimal(text, c.Scale)
		dst = appendWideInt(dst, v)
	}
	if err == errNotNumber && c.notation != notationPlain && c.notation < notationPoint && (point || comma) && !bytes.ContainsAny(text, "eE") {
		err = errNotation
	}
	return dst, err
}

// notationSample is how much of a CSV file is looked at for numbers that fit only one notation.
const notationSample = 16 << 10

// findNotation looks at the first rows in the window, and does not move it.
func (t *table) findNotation(w *window) (notation, error) {
	data, err := w.peek(notationSample)
	sample := window{buf: data, end: min(len(data), notationSample), ended: len(data) < notationSample}
	var points, commas bool
	for f := (framer{separator: t.separator}); t.readsNumbers(); {
		end, next := f.frame(&sample)
		if end < 0 || next == 0 {
			break
		}
		if t.split(sample.data()[:end]) == nil {
			for i := range t.columns {
				if c := &t.columns[i]; c.kind >= kindInt && c.field < len(t.fields) {
					point, comma := fits(bytes.TrimSpace(t.fields[c.field].text))
					points, commas = points || point && !comma, commas || comma && !point
				}
			}
		}
		sample.pos += next
	}
	switch {
	case points && !commas:
		return notationPoint, err
	case commas && !points:
		return notationComma, err
	case string(t.separator) == ";":
		return notationUnknown, err
	}
	return notationLikely, err
}

func (t *table) readsNumbers() bool {
	return slices.ContainsFunc(t.columns, func(c column) bool { return c.kind >= kindInt })
}
