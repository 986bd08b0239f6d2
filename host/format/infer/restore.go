package infer

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// Restore appends the well-formed value at i with its parts in the kinds that s saw there, and returns its end.
//
// A key that was ordered by value comes back in its simplest form: 2.0 as the integer 2, the decimal
// 0.50 as a float, and bytes as a string. Restore undoes that. The result still describes itself, and
// a number that the other kind cannot hold exactly stays as it is.
func (s *Shape) Restore(dst, b []byte, i int) (_ []byte, next int) {
	h, body := abi.ReadHead(b, i)
	switch {
	case body == abi.Invalid:
		return dst, body
	case h.Kind == abi.KindArray && s.Seen&kindArray != 0:
		return s.restoreArray(dst, b, body, int(h.N))
	case h.Kind == abi.KindMap && s.Seen&kindMap != 0:
		return s.restoreMap(dst, b, body, int(h.N))
	case h.Kind == abi.KindString && s.Seen&(kindString|kindBytes) == kindBytes:
		const bin32 = 0xc6
		next = body + int(h.N)
		return append(binary.BigEndian.AppendUint32(append(dst, bin32), uint32(h.N)), b[body:next]...), next
	case s.Seen&(kindInt|hasFraction) == kindInt|hasFraction && h.Kind != abi.KindExt:
		// Integers stay, since they may have been emitted so. The other floats still make the column a float.
	case s.Seen&kindFloat != 0:
		v, next, exact := exactFloat(b, i)
		if exact {
			return abi.AppendFloat(dst, v), next
		}
	case s.Seen&kindDecimal != 0:
		v, next, exact := decimalAt(b, i, s.Scale)
		if exact {
			return logical.Tagged{Ext: abi.ExtDecimal, N: v, Scale: s.Scale}.Append(dst), next
		}
	}
	dst, next, _ = copyValue(dst, b, i)
	return dst, next
}

// Restores reports whether Restore could change any value, so that a caller may skip it.
func (s *Shape) Restores() bool {
	if s == nil {
		return false
	}
	changes := s.Seen&(kindFloat|kindDecimal|kindBytes|hasListByte) != 0 || s.Item.Restores() || s.Key.Restores() || s.Value.Restores()
	for n := range s.Items {
		changes = changes || s.Items[n].Restores()
	}
	for n := range s.Members {
		changes = changes || s.Members[n].Shape.Restores()
	}
	return changes
}

func (s *Shape) restoreArray(dst, b []byte, i, count int) (_ []byte, next int) {
	if s.Seen&hasListByte != 0 {
		dst = binary.BigEndian.AppendUint32(append(dst, listByte), uint32(count))
	} else {
		dst = abi.AppendArray(dst, count)
	}
	for n := 0; n < count && i != abi.Invalid; n++ {
		dst, i = s.item(n).Restore(dst, b, i)
	}
	return dst, i
}

func (s *Shape) restoreMap(dst, b []byte, i, count int) (_ []byte, next int) {
	dst = abi.AppendMap(dst, count)
	var unseen Shape
	for n := 0; n < count && i != abi.Invalid; n++ {
		key, value := s.Key, s.Value
		if key == nil {
			key, value = &unseen, &unseen
			name, _ := abi.ReadString(b, i)
			at, found := s.find(name)
			if found {
				value = &s.Members[at].Shape
			}
		}
		dst, i = key.Restore(dst, b, i)
		dst, i = value.Restore(dst, b, i)
	}
	return dst, i
}

// decimalAt reads any number, and reports whether a decimal of the scale equals it.
func decimalAt(b []byte, i, scale int) (v abi.Int128, next int, exact bool) {
	h, next := abi.ReadHead(b, i)
	if h.Kind == abi.KindFloat {
		v, exact = exactDecimal(math.Float64frombits(h.N), scale)
		return v, next, exact
	}
	number, next := readScaled(b, i)
	v, err := logical.Rescale(number.N, number.Scale, scale)
	return v, next, next != abi.Invalid && number.Ext == abi.ExtDecimal && err == nil
}

// exactDecimal returns f times 10^scale, if that is a whole number that an Int128 holds.
func exactDecimal(f float64, scale int) (v abi.Int128, exact bool) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return v, false
	}
	// Each bit after the binary point takes one decimal place.
	fraction, exponent := math.Frexp(math.Abs(f))
	places := max(53-bits.TrailingZeros64(uint64(fraction*(1<<53)))-exponent, 0)
	if places > scale {
		return v, false
	}
	var text [64]byte
	v, err := logical.ParseDecimal(strconv.AppendFloat(text[:0], f, 'f', places, 64), scale)
	return v, err == nil
}
