package logical

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"wasmr/abi"
)

// ErrNoText is for an array, a map, or an extension that is not wasmr's.
var ErrNoText = errors.New("has no plain text form")

// AppendText appends the text of the value at i, in f's declared form or tagged, and returns the
// value's end. Nil has no text, and a string is appended as it is.
func AppendText(dst []byte, f *abi.Field, b []byte, i int) (_ []byte, next int, err error) {
	h, body := abi.ReadHead(b, i)
	if body == abi.Invalid {
		return dst, abi.Invalid, abi.ErrMalformed
	}
	switch h.Kind {
	case abi.KindNil:
		return dst, body, nil
	case abi.KindBool:
		return strconv.AppendBool(dst, h.N == 1), body, nil
	case abi.KindString:
		end := body + int(h.N)
		return append(dst, b[body:end]...), end, nil
	case abi.KindFloat:
		const float32Byte = 0xca
		v, size := math.Float64frombits(h.N), 64
		if b[i] == float32Byte || f.Bits == 32 && float64(float32(v)) == v {
			size = 32
		}
		return AppendFloat(dst, v, size), body, nil
	}
	v, next := abi.ReadInt128(b, i)
	if next != abi.Invalid {
		return AppendCount(dst, f, v), next, nil
	}
	tagged, next := ReadTagged(b, i)
	if next == abi.Invalid {
		return dst, abi.Invalid, ErrNoText
	}
	return tagged.AppendText(dst), next, nil
}

// AppendCount appends the integer v as the date, timestamp, time or decimal that f declares, and
// otherwise as an integer.
func AppendCount(dst []byte, f *abi.Field, v abi.Int128) []byte {
	small, fits := v.Int64()
	switch {
	case !fits:
	case f.Type == abi.TypeDate:
		return AppendDate(dst, small)
	case f.Type == abi.TypeTimestamp:
		seconds, nanos := SplitCount(small, f.Unit)
		return AppendTimestamp(dst, seconds, nanos, f.Local)
	case f.Type == abi.TypeTime && small >= 0:
		seconds, nanos := SplitCount(small, f.Unit)
		return AppendTime(dst, seconds, nanos)
	}
	return AppendDecimal(dst, v, f.Scale)
}

// AppendDecimal appends v divided by 10^scale, with exactly scale digits after the point.
func AppendDecimal(dst []byte, v abi.Int128, scale int) []byte {
	if v.High < 0 {
		dst = append(dst, '-')
	}
	start := len(dst)
	m := magnitudeOf(v)
	if m.high == 0 {
		dst = appendPadded(dst, m.low, scale+1)
	} else {
		upper, lower := m.dividedBy(powersOfTen[maxPower])
		dst = appendPadded(dst, upper.low, scale+1-maxPower)
		dst = appendPadded(dst, lower, maxPower)
	}
	if scale <= 0 {
		return dst
	}
	point := max(len(dst)-scale, start)
	dst = append(dst, 0)
	copy(dst[point+1:], dst[point:])
	dst[point] = '.'
	return dst
}

// appendPadded appends v with zeros before it, to make at least width digits.
func appendPadded(dst []byte, v uint64, width int) []byte {
	for ; width > 1 && (width > maxPower+1 || v < powersOfTen[width-1]); width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, v, 10)
}

func appendTwoDigits(dst []byte, v int) []byte { return append(dst, byte('0'+v/10), byte('0'+v%10)) }

// AppendDate appends a date as 2024-03-09. A year outside 0 to 9999 has a sign, as in ISO 8601.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	switch {
	case year < 0:
		dst = appendPadded(append(dst, '-'), uint64(-year), 4)
	case year > 9999:
		dst = strconv.AppendInt(append(dst, '+'), year, 10)
	default:
		dst = appendTwoDigits(appendTwoDigits(dst, int(year/100)), int(year%100))
	}
	dst = appendTwoDigits(append(dst, '-'), month)
	return appendTwoDigits(append(dst, '-'), day)
}

// AppendTime appends a time of day as 14:05:09, with a fraction of 3, 6 or 9 digits if it needs one.
func AppendTime(dst []byte, seconds, nanos int64) []byte {
	if seconds < 100*3600 {
		dst = appendTwoDigits(dst, int(seconds/3600))
	} else {
		dst = strconv.AppendInt(dst, seconds/3600, 10)
	}
	dst = appendTwoDigits(append(dst, ':'), int(seconds/60%60))
	dst = appendTwoDigits(append(dst, ':'), int(seconds%60))
	if nanos == 0 {
		return dst
	}
	digits := 9
	for nanos%1000 == 0 {
		nanos /= 1000
		digits -= 3
	}
	return appendPadded(append(dst, '.'), uint64(nanos), digits)
}

// AppendTimestamp appends a timestamp as 2024-03-09T14:05:09.250+00:00, or with no zone if it is local.
//
// The zone is not written Z, because Z sorts after a point or a digit, which would put 09Z after
// 09.250Z. A plus sorts before both, so these texts sort in time order whatever their units.
func AppendTimestamp(dst []byte, seconds, nanos int64, local bool) []byte {
	days, sinceMidnight := floorDiv(seconds, secondsPerDay)
	dst = append(AppendDate(dst, days), 'T')
	dst = AppendTime(dst, sinceMidnight, nanos)
	if local {
		return dst
	}
	return append(dst, "+00:00"...)
}

// AppendFloat appends the shortest digits that read back as f in a float of size bits, and that do
// not read as an integer.
func AppendFloat(dst []byte, f float64, size int) []byte {
	abs := math.Abs(f)
	switch {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case math.IsNaN(f) || abs >= 1e21 || abs != 0 && abs < 1e-6:
		return strconv.AppendFloat(dst, f, 'e', -1, size)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, size)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

// AppendUUID appends 16 bytes as a UUID's 36 characters.
func AppendUUID(dst []byte, id [16]byte) []byte {
	const digits = "0123456789abcdef"
	for i, c := range id {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			dst = append(dst, '-')
		}
		dst = append(dst, digits[c>>4], digits[c&15])
	}
	return dst
}
