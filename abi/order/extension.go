package order

import (
	"encoding/binary"
	"errors"

	"wasmr/abi"
)

// ErrExtension is the error for an extension that is neither a wide integer nor a tagged value.
var ErrExtension = errors.New("this MessagePack extension has no order; use nil, bools, numbers, dates, times, strings, tuples and maps")

func (o *Order) appendExtension(dst []byte, ext byte, data []byte) ([]byte, error) {
	switch {
	case ext == abi.ExtWide && len(data) == 16:
		if o.ByValue {
			return append(appendInt128(append(dst, tagNumber), int128At(data)), noFraction), nil
		}
		return appendInt128(dst, int128At(data)), nil
	case ext == abi.ExtDecimal && len(data) == 17 && data[0] <= abi.MaxPrecision:
		scale, digits := data[0], int128At(data[1:])
		if o.ByValue {
			return appendDecimalBody(append(dst, tagNumber), digits, int(scale)), nil
		}
		return append(appendDecimalBody(append(dst, tagDecimal), digits, int(scale)), scale), nil
	case (ext == abi.ExtDate || ext == abi.ExtTime) && len(data) == 8,
		(ext == abi.ExtInstant || ext == abi.ExtLocal) && len(data) == 12:
		return appendSignFlipped(append(dst, tagDate+ext-abi.ExtDate), data), nil
	}
	return dst, ErrExtension
}

// decodeExtension decodes a whole field, not inverted, that has one of the rarer tags.
func decodeExtension(dst, field []byte) []byte {
	switch tag := field[0]; tag {
	case tagNumber:
		return decodeNumber(dst, field[1:])
	case tagDecimal:
		last := len(field) - 1
		return decodeDecimal(dst, field[1:last], int(field[last]))
	case tagWideNegative, tagWidePositive:
		return abi.AppendInt128(dst, int128At(field[1:]))
	default:
		return appendSignFlipped(abi.AppendExtHead(dst, abi.ExtDate+tag-tagDate, len(field)-1), field[1:])
	}
}

// appendSignFlipped makes a signed big-endian number order by its bytes, and undoes that.
func appendSignFlipped(dst, number []byte) []byte {
	return append(append(dst, number[0]^0x80), number[1:]...)
}

func int128At(b []byte) abi.Int128 {
	return abi.Int128{High: int64(binary.BigEndian.Uint64(b)), Low: binary.BigEndian.Uint64(b[8:])}
}

func appendWords(dst []byte, v abi.Int128) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(v.High)), v.Low)
}

// appendInt128 gives an integer the one form that it has in any width.
func appendInt128(dst []byte, v abi.Int128) []byte {
	if _, small := v.Int64(); small || v.High == 0 {
		return appendInt(dst, v.Low, v.High < 0)
	}
	if v.High < 0 {
		return appendWords(append(dst, tagWideNegative), v)
	}
	return appendWords(append(dst, tagWidePositive), v)
}
