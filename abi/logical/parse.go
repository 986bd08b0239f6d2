package logical

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"wasmr/abi"
)

// A Parser reads the text of one field's values. It does not change, so goroutines may share it.
// The caller trims the text, decides what is null, and puts numbers in the plain notation, as in -1234.5.
type Parser struct {
	field  abi.Field
	layout layout // nil if the field has none
	// templates has first that of the layout, or else those of the usual ISO forms.
	templates [3]template
}

// The ISO forms in Parser.templates.
const (
	isoDate = iota
	isoWithT
	isoWithSpace
)

// NewParser compiles f's layout, if it has one.
func NewParser(f abi.Field) (*Parser, error) {
	p := &Parser{field: f}
	switch {
	case f.Layout != "":
		var err error
		p.layout, err = compileLayout(&f)
		p.templates[0] = newTemplate(p.layout)
		return p, err
	case f.Type == abi.TypeDate || f.Type == abi.TypeTimestamp:
		for form, format := range [...]string{isoDate: "%F", isoWithT: "%FT%T", isoWithSpace: "%F %T"} {
			l, _ := appendDirectives(nil, format)
			p.templates[form] = newTemplate(l)
		}
	}
	return p, nil
}

// Int64 parses an int, date, timestamp or time, or a decimal that 64 bits hold.
func (p *Parser) Int64(text []byte) (int64, error) {
	switch p.field.Type {
	case abi.TypeDate, abi.TypeTimestamp, abi.TypeTime:
		return p.moment(text)
	}
	v, err := p.Int128(text)
	small, fits := v.Int64()
	if err == nil && !fits {
		return 0, ErrRange
	}
	return small, err
}

// Int128 parses an int, uint, decimal, date, timestamp or time.
func (p *Parser) Int128(text []byte) (abi.Int128, error) {
	switch p.field.Type {
	case abi.TypeDate, abi.TypeTimestamp, abi.TypeTime:
		count, err := p.moment(text)
		return abi.Widen(count), err
	}
	v, err := ParseDecimal(text, p.field.Scale)
	if err != nil {
		return v, err
	}
	return v, CheckRange(&p.field, v)
}

// Append parses a value of any type but a tuple, list or map, and appends its declared form.
// After an error it returns dst as it was.
func (p *Parser) Append(dst, text []byte) ([]byte, error) {
	switch p.field.Type {
	case abi.TypeInt, abi.TypeUint, abi.TypeDecimal, abi.TypeDate, abi.TypeTimestamp, abi.TypeTime:
		v, err := p.Int128(text)
		if err != nil {
			return dst, err
		}
		return abi.AppendInt128(dst, v), nil
	case abi.TypeFloat:
		v, err := ParseFloat(text, p.field.Bits)
		if err != nil {
			return dst, err
		}
		return abi.AppendFloat(dst, v), nil
	case abi.TypeBool:
		v, err := ParseBool(text)
		if err != nil {
			return dst, err
		}
		return abi.AppendBool(dst, v), nil
	case abi.TypeUUID:
		id, err := ParseUUID(text)
		if err != nil {
			return dst, err
		}
		return AppendUUID(abi.AppendStringHead(dst, 36), id), nil
	case abi.TypeNil:
		return append(dst, abi.NilByte), nil
	case abi.TypeTuple, abi.TypeList, abi.TypeMap, abi.TypeRow:
		return dst, errors.New("is text, and the type " + Name(p.field) + " is declared")
	}
	return abi.AppendString(dst, text), nil
}

// ParseDecimal returns a number such as -12.5 or 1e3 times 10^scale, which must be whole.
func ParseDecimal(text []byte, scale int) (abi.Int128, error) {
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	// The number is v divided by 10^(places-zeros). Zeros are held back, so that any number may trail.
	var v abi.Int128
	var zeros, places, digits int
	var afterPoint, overflow bool
	for i, c := range text {
		if c|0x20 == 'e' {
			exponent, err := strconv.ParseInt(string(text[i+1:]), 10, 16)
			if err != nil {
				return abi.Int128{}, ErrNotNumber
			}
			places -= int(exponent)
			break
		}
		switch {
		case c == '.' && !afterPoint:
			afterPoint = true
			continue
		case !isDigit(c):
			return abi.Int128{}, ErrNotNumber
		case c == '0':
			zeros++
		case digits < maxPower:
			v.Low = v.Low*powersOfTen[zeros+1] + uint64(c-'0')
			zeros = 0
		default:
			shifted, err := Rescale(v, 0, zeros+1)
			sum, fits := Add(shifted, abi.Widen(int64(c-'0')))
			overflow = overflow || err != nil || !fits
			v, zeros = sum, 0
		}
		digits++
		if afterPoint {
			places++
		}
	}
	switch {
	case digits == 0:
		return abi.Int128{}, ErrNotNumber
	case overflow && places-zeros > scale:
		return abi.Int128{}, tooManyPlaces(scale)
	case overflow:
		return abi.Int128{}, ErrRange
	case negative:
		v = Neg(v)
	}
	return Rescale(v, places-zeros, scale)
}

// ParseFloat returns the float nearest to a number, NaN or Infinity: a float32 if size is 32.
func ParseFloat(text []byte, size int) (float64, error) {
	if size != 32 {
		size = 64
	}
	v, err := strconv.ParseFloat(string(text), size)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, ErrRange
	case err != nil || bytes.IndexByte(text, '_') >= 0:
		return 0, ErrNotNumber
	}
	return v, nil
}

var (
	errNotBool = errors.New("is not true or false")
	errNotUUID = errors.New("is not a UUID")
)

// ParseBool takes true, yes, t, y and 1, and their opposites, in any case.
func ParseBool(text []byte) (bool, error) {
	switch string(bytes.ToLower(text)) {
	case "true", "yes", "t", "y", "1":
		return true, nil
	case "false", "no", "f", "n", "0":
		return false, nil
	}
	return false, errNotBool
}

// ParseUUID takes 32 hexadecimal digits in either case, with all four dashes or none.
func ParseUUID(text []byte) (id [16]byte, err error) {
	dashed := len(text) == 36
	if !dashed && len(text) != 32 {
		return id, errNotUUID
	}
	for i := range id {
		if dashed && (i == 4 || i == 6 || i == 8 || i == 10) {
			if text[0] != '-' {
				return id, errNotUUID
			}
			text = text[1:]
		}
		high, low := hexValue(text[0]), hexValue(text[1])
		if high|low > 15 {
			return id, errNotUUID
		}
		id[i], text = high<<4|low, text[2:]
	}
	return id, nil
}

func hexValue(c byte) byte {
	switch {
	case isDigit(c):
		return c - '0'
	case c|0x20-'a' < 6:
		return c | 0x20 - 'a' + 10
	}
	return math.MaxUint8
}

func isDigit(c byte) bool { return c-'0' <= 9 }
