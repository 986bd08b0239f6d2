package codec

import (
	"errors"
	"strconv"
	"strings"

	"wasmr/abi"
)

// maxInt64Scale is the most digits that an int64 always holds.
const maxInt64Scale = 18

// applyTag reads a field's mr tag.
func (t *Type) applyTag(tag string) error {
	leaf := t.leaf()
	for tag != "" {
		item, rest, _ := strings.Cut(tag, ",")
		if strings.HasPrefix(tag, "layout=") {
			item, rest = cutLayout(tag)
		}
		tag = rest
		switch word, value, _ := strings.Cut(item, "="); {
		case item == "desc":
			t.Desc = true
		case item == "group":
			t.Group = true
		case word == "name" && value != "":
			t.Name = value
		default:
			if err := leaf.declare(word, value); err != nil {
				return err
			}
		}
	}
	if f := leaf.declared; f.Precision != 0 && f.Scale > f.Precision {
		return errors.New("scale cannot be more than precision")
	}
	return nil
}

// cutLayout ends a layout at the first comma that another item of a tag follows.
func cutLayout(tag string) (layout, rest string) {
	for i := range len(tag) {
		if tag[i] != ',' {
			continue
		}
		item, _, _ := strings.Cut(tag[i+1:], ",")
		if word, _, _ := strings.Cut(item, "="); item == "desc" || item == "group" || item == "local" || word == "name" || word == "unit" {
			return tag[:i], tag[i+1:]
		}
	}
	return tag, ""
}

// leaf returns the type that a tag speaks of: what a pointer, a list or a map holds.
func (t *Type) leaf() *Type {
	for t.kind == kindOptional || t.kind == kindList || t.kind == kindMap {
		t = t.fields[len(t.fields)-1]
	}
	return t
}

func (t *Type) declare(word, value string) error {
	f := &t.declared
	isTime := f.Type == abi.TypeTimestamp || f.Type == abi.TypeTime
	switch word {
	case "scale", "precision":
		return t.declareDigits(word, value)
	case "unit":
		if !isTime || value != "ms" && value != "us" && value != "ns" {
			return errors.New("unit takes ms, us or ns, on a time.Time or a TimeOfDay")
		}
		f.Unit = abi.Unit(strings.TrimPrefix(value, "us"))
	case "local":
		if f.Type != abi.TypeTimestamp || value != "" {
			return errors.New("local takes no value, and is for a time.Time")
		}
		f.Local = true
	case "layout":
		if !isTime && f.Type != abi.TypeDate || !strings.Contains(value, "%") {
			return errors.New("layout takes a pattern as strptime does, such as %d/%m/%Y, on a Date, a time.Time or a TimeOfDay")
		}
		f.Layout = value
	case "input":
		if t.kind != kindRow || value == "" {
			return errors.New("input takes the name of an input, on a Row")
		}
		t.input = &value
	case "uuid", "json":
		if t.kind != kindString || value != "" {
			return errors.New(word + " takes no value, and is for a string")
		}
		f.Type = abi.Type(word)
	default:
		return errors.New(`unknown tag "` + word + `"; use name, desc, group, scale, precision, unit, local, layout, uuid, json or input`)
	}
	return nil
}

func (t *Type) declareDigits(word, value string) error {
	f := &t.declared
	most := maxInt64Scale
	if t.kind == kindDecimal {
		most = abi.MaxPrecision
	} else if f.Type != abi.TypeInt && f.Type != abi.TypeUint && f.Type != abi.TypeDecimal {
		return errors.New(word + " is for an integer or a Decimal")
	}
	digits, err := strconv.Atoi(value)
	if err != nil || digits < 0 || digits > most || digits == 0 && word == "precision" {
		return errors.New("scale takes 0 to 18 on an integer, and 0 to 38 on a Decimal; precision the same, from 1")
	}
	f.Type, f.Bits = abi.TypeDecimal, 0
	if word == "precision" {
		f.Precision = digits
		return nil
	}
	f.Scale = digits
	if t.kind == kindDecimal && f.Precision == 0 {
		f.Precision = abi.MaxPrecision
	}
	return nil
}

// snakeCase turns UserID into user_id, and HTTPCode into http_code.
func snakeCase(name string) string {
	upper := func(i int) bool { return name[i] >= 'A' && name[i] <= 'Z' }
	lower := func(i int) bool { return i < len(name) && name[i] >= 'a' && name[i] <= 'z' }
	var out []byte
	for i, c := range []byte(name) {
		if upper(i) {
			if i > 0 && name[i-1] != '_' && (!upper(i-1) || lower(i+1) && name[i+1:] != "s") {
				out = append(out, '_')
			}
			c += 'a' - 'A'
		}
		out = append(out, c)
	}
	return string(out)
}
