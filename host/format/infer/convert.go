package infer

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/table"
)

// Converter returns a function that appends a batch of `key value` records, which were emitted for the
// declared output, in the form of the one that Output returns for the same shapes, and counts them.
// It refuses a value that would be rounded, with a *table.RecordError.
func Converter(declared abi.Output, keys, values *Shape) table.Encode {
	resolved := resolveTypes(declared, keys, values)
	return table.EachRecord(func(dst, key, value []byte) (_ []byte, err error) {
		dst, _, err = convertInferred(dst, &declared.Key, &resolved.Key, key, 0)
		if err == nil {
			dst, _, err = convertInferred(dst, &declared.Value, &resolved.Value, value, 0)
		}
		return dst, err
	})
}

// convertInferred converts the parts of a well-formed value that are declared as inferred, and copies the rest.
func convertInferred(dst []byte, declared, f *abi.Field, b []byte, i int) (_ []byte, next int, err error) {
	if declared.Type == abi.TypeInferred {
		return Convert(dst, f, b, i)
	}
	h, body := abi.ReadHead(b, i)
	if len(declared.Fields) == 0 || h.Kind != abi.KindArray && h.Kind != abi.KindMap {
		return copyValue(dst, b, i)
	}
	dst, next = append(dst, b[i:body]...), body
	for n := 0; n < valuesIn(h) && err == nil; n++ {
		dst, next, err = convertInferred(dst, logical.Inner(declared, n), logical.Inner(f, n), b, next)
	}
	return dst, next, err
}

// valuesIn counts an array's values, or a map's keys and values.
func valuesIn(h abi.Head) int {
	if h.Kind == abi.KindMap {
		return 2 * int(h.N)
	}
	return int(h.N)
}

func copyValue(dst, b []byte, i int) (_ []byte, next int, err error) {
	next = abi.Skip(b, i)
	if next == abi.Invalid {
		return dst, next, abi.ErrMalformed
	}
	return append(dst, b[i:next]...), next, nil
}

// Convert appends the value at i in the declared form of f, which is the Field of a shape that has seen it.
func Convert(dst []byte, f *abi.Field, b []byte, i int) (_ []byte, next int, err error) {
	h, body := abi.ReadHead(b, i)
	switch {
	case body == abi.Invalid:
		return dst, body, abi.ErrMalformed
	case h.Kind == abi.KindNil || logical.IsOpen(f.Type):
	case h.Kind == abi.KindMap && f.Type == abi.TypeTuple:
		return convertMembers(dst, f, b, body, int(h.N))
	case h.Kind == abi.KindMap || h.Kind == abi.KindArray:
		dst, next = append(dst, b[i:body]...), body
		for n := 0; n < valuesIn(h) && err == nil; n++ {
			dst, next, err = Convert(dst, logical.Inner(f, n), b, next)
		}
		return dst, next, err
	case f.Type == abi.TypeFloat && h.Kind != abi.KindFloat:
		v, next, exact := exactFloat(b, i)
		if !exact {
			return dst, next, fmt.Errorf("its column also holds floats, and no float is exactly %s; emit one kind of number", table.AppendText(nil, b[i:]))
		}
		return abi.AppendFloat(dst, v), next, nil
	case logical.IsCounted(f.Type):
		tagged, next := readScaled(b, i)
		if next == abi.Invalid {
			return dst, next, table.ErrShape
		}
		v, err := tagged.Count(f)
		if err != nil {
			return dst, next, fmt.Errorf("%s %w", tagged.AppendText(nil), err)
		}
		return abi.AppendInt128(dst, v), next, nil
	}
	return copyValue(dst, b, i)
}

var errRepeatedName = errors.New("it holds a map with one key twice")

// convertMembers turns the pairs of a map, which start at i, into the tuple f.
func convertMembers(dst []byte, f *abi.Field, b []byte, i, count int) (_ []byte, next int, err error) {
	var few [32]int
	starts := slices.Grow(few[:0], len(f.Fields))[:len(f.Fields)] // of each field's value; 0 if it is missing
	at := 0
	for range count {
		name, value := abi.ReadString(b, i)
		tried := 0
		for ; tried < len(starts) && f.Fields[at].Name != string(name); tried++ {
			at = (at + 1) % len(starts)
		}
		switch {
		case tried == len(starts):
			return dst, 0, table.ErrShape
		case starts[at] != 0:
			return dst, 0, errRepeatedName
		}
		starts[at] = value
		i = abi.Skip(b, value)
	}
	dst = abi.AppendArray(dst, len(starts))
	for n := 0; n < len(starts) && err == nil; n++ {
		if starts[n] == 0 {
			dst = append(dst, abi.NilByte)
		} else {
			dst, _, err = Convert(dst, &f.Fields[n], b, starts[n])
		}
	}
	return dst, i, err
}

// readScaled reads a tagged value, or an integer as a decimal.
func readScaled(b []byte, i int) (logical.Tagged, int) {
	v, next := abi.ReadInt128(b, i)
	if next == abi.Invalid {
		return logical.ReadTagged(b, i)
	}
	return logical.Tagged{Ext: abi.ExtDecimal, N: v}, next
}

// exactFloat reads an integer or a decimal, and reports whether a float equals it.
func exactFloat(b []byte, i int) (v float64, next int, exact bool) {
	number, next := readScaled(b, i)
	if next == abi.Invalid || number.Ext != abi.ExtDecimal {
		return 0, next, false
	}
	v = logical.DecimalToFloat(number.N, number.Scale)
	if number.Scale == 0 && math.Abs(v) < 1<<53 {
		return v, next, true
	}
	back, exact := exactDecimal(v, number.Scale)
	return v, next, exact && back == number.N
}
