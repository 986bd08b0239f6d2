package logical

import (
	"encoding/binary"
	"errors"

	"wasmr/abi"
)

// Tagged is a date, timestamp, time or decimal that carries its own type.
type Tagged struct {
	Ext   byte       // abi.ExtDecimal, ExtDate, ExtInstant, ExtLocal or ExtTime
	N     abi.Int128 // a decimal times 10^Scale, a date's days, or the whole seconds of the others
	Scale int        // of a decimal
	Nanos int64      // of a timestamp or time: from 0 to 999,999,999
}

// TaggedOf returns the value v of a field whose type IsCounted.
func TaggedOf(f *abi.Field, v abi.Int128) Tagged {
	ext := byte(abi.ExtInstant)
	switch {
	case f.Type == abi.TypeDecimal:
		return Tagged{Ext: abi.ExtDecimal, N: v, Scale: f.Scale}
	case f.Type == abi.TypeDate:
		return Tagged{Ext: abi.ExtDate, N: v}
	case f.Type == abi.TypeTime:
		ext = abi.ExtTime
	case f.Local:
		ext = abi.ExtLocal
	}
	seconds, nanos := SplitCount(int64(v.Low), f.Unit)
	return Tagged{Ext: ext, N: abi.Widen(seconds), Nanos: nanos}
}

// ReadTagged reads the tagged value at i. It returns abi.Invalid for any other value.
func ReadTagged(b []byte, i int) (Tagged, int) {
	h, i := abi.ReadHead(b, i)
	if i == abi.Invalid || h.Kind != abi.KindExt {
		return Tagged{}, abi.Invalid
	}
	end := i + int(h.N)
	t, body := Tagged{Ext: b[i]}, b[i+1:end]
	switch {
	case t.Ext == abi.ExtDecimal && len(body) == 17 && body[0] <= abi.MaxPrecision:
		t.Scale = int(body[0])
		t.N = abi.Int128{High: readInt64(body[1:]), Low: uint64(readInt64(body[9:]))}
	case t.Ext == abi.ExtDate && len(body) == 8:
		t.N = abi.Widen(readInt64(body))
	case (t.Ext == abi.ExtInstant || t.Ext == abi.ExtLocal) && len(body) == 12:
		t.N = abi.Widen(readInt64(body))
		t.Nanos = int64(binary.BigEndian.Uint32(body[8:]))
	case t.Ext == abi.ExtTime && len(body) == 8 && readInt64(body) >= 0:
		t.N = abi.Widen(readInt64(body) / nanosPerSecond)
		t.Nanos = readInt64(body) % nanosPerSecond
	default:
		return Tagged{}, abi.Invalid
	}
	if t.Nanos >= nanosPerSecond {
		return Tagged{}, abi.Invalid
	}
	return t, end
}

func readInt64(b []byte) int64 { return int64(binary.BigEndian.Uint64(b)) }

// Append appends t as MessagePack.
func (t Tagged) Append(dst []byte) []byte {
	switch t.Ext {
	case abi.ExtDecimal:
		dst = append(abi.AppendExtHead(dst, t.Ext, 17), byte(t.Scale))
		dst = binary.BigEndian.AppendUint64(dst, uint64(t.N.High))
		return binary.BigEndian.AppendUint64(dst, t.N.Low)
	case abi.ExtDate:
		return binary.BigEndian.AppendUint64(abi.AppendExtHead(dst, t.Ext, 8), t.N.Low)
	case abi.ExtTime:
		return binary.BigEndian.AppendUint64(abi.AppendExtHead(dst, t.Ext, 8), t.N.Low*nanosPerSecond+uint64(t.Nanos))
	}
	dst = binary.BigEndian.AppendUint64(abi.AppendExtHead(dst, t.Ext, 12), t.N.Low)
	return binary.BigEndian.AppendUint32(dst, uint32(t.Nanos))
}

// AppendText appends t's text, which is that of the same value in a declared field.
func (t Tagged) AppendText(dst []byte) []byte {
	switch t.Ext {
	case abi.ExtDecimal:
		return AppendDecimal(dst, t.N, t.Scale)
	case abi.ExtDate:
		return AppendDate(dst, int64(t.N.Low))
	case abi.ExtTime:
		return AppendTime(dst, int64(t.N.Low), t.Nanos)
	}
	return AppendTimestamp(dst, int64(t.N.Low), t.Nanos, t.Ext == abi.ExtLocal)
}

// Field returns a field that holds t: in microseconds unless t is finer, and with all 38 digits.
func (t Tagged) Field() abi.Field {
	f := abi.Field{Type: abi.TypeTimestamp, Local: t.Ext == abi.ExtLocal}
	switch t.Ext {
	case abi.ExtDecimal:
		return abi.Field{Type: abi.TypeDecimal, Scale: t.Scale, Precision: abi.MaxPrecision}
	case abi.ExtDate:
		return abi.Field{Type: abi.TypeDate}
	case abi.ExtTime:
		f.Type = abi.TypeTime
	}
	if t.Nanos%1000 != 0 {
		f.Unit = abi.Nanoseconds
	}
	return f
}

var (
	errHasZone   = errors.New("is an instant, with a time zone, and a local timestamp is declared")
	errHasNoZone = errors.New("is a local timestamp, with no time zone, and an instant is declared")
	errHasTime   = errors.New("has a time of day, and a date is declared")
)

// Count returns t in f's declared form. A decimal may become an integer, a date a timestamp, and a
// timestamp at midnight a date. An instant and a local timestamp never become each other.
func (t Tagged) Count(f *abi.Field) (abi.Int128, error) {
	v, err := t.convert(f)
	if err != nil {
		return abi.Int128{}, err
	}
	return v, CheckRange(f, v)
}

func (t Tagged) convert(f *abi.Field) (abi.Int128, error) {
	isTimestamp := t.Ext == abi.ExtInstant || t.Ext == abi.ExtLocal
	seconds := int64(t.N.Low)
	switch {
	case t.Ext == abi.ExtDecimal && (f.Type == abi.TypeDecimal || f.Type == abi.TypeInt || f.Type == abi.TypeUint):
		return Rescale(t.N, t.Scale, f.Scale)
	case t.Ext == abi.ExtDate && f.Type == abi.TypeDate:
		return t.N, nil
	case t.Ext == abi.ExtDate && f.Type == abi.TypeTimestamp:
		v, _ := Mul(t.N, abi.Widen(secondsPerDay*f.Unit.PerSecond()))
		return v, nil
	case isTimestamp && f.Type == abi.TypeDate:
		if seconds%secondsPerDay != 0 || t.Nanos != 0 {
			return abi.Int128{}, errHasTime
		}
		return abi.Widen(seconds / secondsPerDay), nil
	case t.Ext == abi.ExtInstant && f.Type == abi.TypeTimestamp && f.Local:
		return abi.Int128{}, errHasZone
	case t.Ext == abi.ExtLocal && f.Type == abi.TypeTimestamp && !f.Local:
		return abi.Int128{}, errHasNoZone
	case isTimestamp && f.Type == abi.TypeTimestamp, t.Ext == abi.ExtTime && f.Type == abi.TypeTime:
		count, err := Count(seconds, t.Nanos, f.Unit)
		return abi.Widen(count), err
	}
	return abi.Int128{}, errors.New("is a " + string(t.Field().Type) + ", and the type " + Name(*f) + " is declared")
}
