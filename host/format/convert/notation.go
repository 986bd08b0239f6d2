package convert

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// Notation is what is known of how a file writes numbers: as 1,234.5 or as 1.234,5. A number such as
// 1.234 is ambiguous, since it has one value in each. The zero value is JSON's: a point, and no groups.
type Notation struct {
	// Localized says that the file may use either notation.
	Localized bool `msgpack:"localized,omitempty"`
	// Semicolons says that they end its fields, as is usual where the decimal mark is a comma.
	Semicolons bool `msgpack:"semicolons,omitempty"`
	// Mark is the decimal mark that the file has shown, or 0.
	Mark byte `msgpack:"mark,omitempty"`
	// Settled says that the mark is sure enough to decide ambiguous numbers.
	Settled bool `msgpack:"settled,omitempty"`
}

// NotationOf returns the notation for the decimal mark that the user gave, which may be none.
func NotationOf(decimalMark string) (Notation, error) {
	switch decimalMark {
	case "":
		return Notation{Localized: true}, nil
	case ".", ",":
		return Notation{Localized: true, Mark: decimalMark[0], Settled: true}, nil
	}
	return Notation{}, fmt.Errorf(`the decimal mark must be "." or ",", not %q`, decimalMark)
}

// Evidence counts what a sample of numbers says about their notation.
type Evidence struct {
	points, commas int // numbers that fit only that decimal mark
	ambiguous      int
	Grouped        bool // some number has marks between its thousands
}

// Add takes the text of a number.
func (e *Evidence) Add(text []byte) {
	_, places, sign := plainNumber(text)
	if sign != 0 && places != 3 {
		e.points += min(places, 1)
		return
	}
	text = bytes.TrimPrefix(bytes.TrimSpace(text), []byte("\u2212"))
	point, comma := fits(text)
	switch {
	case isAmbiguous(text, point, comma):
		e.ambiguous++
	case point && !comma:
		e.points++
	case comma && !point:
		e.commas++
	}
	e.Grouped = e.Grouped || point && bytes.ContainsRune(text, ',')
}

// Notation returns the notation that the numbers show. A few typing errors must not move the point
// in all the others, so it is settled only by many numbers, or by most of those that could differ.
func (e *Evidence) Notation(semicolons bool) Notation {
	const many = 20
	n := Notation{Localized: true, Semicolons: semicolons}
	switch {
	case e.points > 0 && e.commas == 0:
		n.Mark = '.'
	case e.commas > 0 && e.points == 0:
		n.Mark = ','
	default:
		return n
	}
	count := e.points + e.commas
	n.Settled = count >= many || count >= 2 && count > e.ambiguous
	return n
}

// groupMarks never stand for the decimal mark.
var groupMarks = []string{" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"}

// rewrite appends a number with a point and no groups, if it is well formed with this decimal mark.
func rewrite(dst, text []byte, mark byte) (_ []byte, ok bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		dst, text = append(dst, text[0]), text[1:]
	}
	first, run, grouped := len(dst), 0, false
	for len(text) > 0 && text[0] != mark && text[0]|0x20 != 'e' {
		if isDigit(text[0]) {
			dst, text = append(dst, text[0]), text[1:]
			run++
			continue
		}
		size := groupMarkSize(text)
		if size == 0 || run == 0 || run > 3 || grouped && run != 3 || dst[first] == '0' {
			return dst, false
		}
		run, grouped, text = 0, true, text[size:]
	}
	if len(text) > 0 && text[0] == mark {
		dst, text = append(dst, '.'), text[1:]
	}
	// No program prints groups before an exponent.
	ok = grouped && run == 3 && len(bytes.Trim(text, "0123456789")) == 0 ||
		!grouped && len(bytes.Trim(text, "0123456789eE+-")) == 0
	return append(dst, text...), ok
}

// groupMarkSize returns the size of the mark that text starts with, if it could part thousands.
func groupMarkSize(text []byte) int {
	if text[0] == '.' || text[0] == ',' {
		return 1
	}
	i := slices.IndexFunc(groupMarks, func(mark string) bool { return bytes.HasPrefix(text, []byte(mark)) })
	if i < 0 {
		return 0
	}
	return len(groupMarks[i])
}

// fits reports with which decimal marks text is a number.
func fits(text []byte) (point, comma bool) {
	if !bytes.ContainsAny(text, "0123456789") {
		return false, false
	}
	var buf [32]byte
	_, point = rewrite(buf[:0], text, '.')
	_, comma = rewrite(buf[:0], text, ',')
	return point, comma
}

func isAmbiguous(text []byte, point, comma bool) bool {
	return point && comma && bytes.ContainsAny(text, ".,")
}

// MayMisreadPoint reports whether a number such as 1.234 may not be what it seems.
func (c *Column) MayMisreadPoint() bool {
	n := c.Notation
	return n.Mark == ',' || n.Mark == 0 && n.Semicolons || n.Localized && !n.Settled && c.isWhole()
}

var (
	errAmbiguous = errors.New(`could be written with a decimal comma or with thousands separators: give --decimal-mark "," or "."`)
	errOtherMark = errors.New("does not have the decimal mark of the file's other numbers (see --decimal-mark)")
)

// toPlain returns a number with a point and no groups. Text that is no number stays as it is.
func (c *Column) toPlain(text []byte) ([]byte, error) {
	n := c.Notation
	point, comma := fits(text)
	if !n.Localized || !point && !comma {
		return text, nil
	}
	hasComma := bytes.ContainsRune(text, ',')
	if isAmbiguous(text, point, comma) && !n.Settled {
		likely := !hasComma && !c.MayMisreadPoint() || hasComma && n.Mark == ',' && n.Semicolons
		if !likely {
			return nil, errAmbiguous
		}
	}
	mark := n.Mark
	if mark == 0 && (hasComma || !point) {
		return nil, errAmbiguous
	}
	if mark == 0 {
		mark = '.'
	}
	plain, ok := rewrite(c.rewritten[:0], text, mark)
	c.rewritten = plain
	if !ok {
		return nil, errOtherMark
	}
	return plain, nil
}
