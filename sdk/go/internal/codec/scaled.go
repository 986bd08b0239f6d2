package codec

import (
	"cmp"
	"encoding/binary"
	"errors"
	"strconv"
	"time"
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/decimal"
)

// Timestamps, times of day and decimals travel as a count of the unit that their field declares, which
// is not how Go holds them. No conversion rounds.

const nanosPerDay = int64(24 * time.Hour)

func (t *Type) isScaled() bool {
	return t.kind == kindTimestamp || t.kind == kindTimeOfDay || t.kind == kindDecimal
}

func (t *Type) appendScaled(b []byte, p unsafe.Pointer) []byte {
	var count abi.Int128
	var err error
	switch {
	case t.kind == kindTimestamp:
		count, err = t.countTimestamp(*(*time.Time)(p))
	case t.kind == kindTimeOfDay:
		count, err = t.countTimeOfDay(*(*int64)(p))
	case t.declared.Type == abi.TypeInferred:
		return AppendTaggedDecimal(b, *(*decimal.Number)(p))
	default:
		count, err = t.countDecimal(*(*decimal.Number)(p))
	}
	if err != nil {
		if t.Name != "" {
			err = errors.New("field " + t.Name + ": " + err.Error())
		}
		Refuse(err)
	}
	return abi.AppendInt128(b, count)
}

func (t *Type) nanosPerUnit() int64 { return 1e9 / t.declared.Unit.PerSecond() }

func (t *Type) tooFine(value string) error {
	return errors.New(value + " is finer than its unit, " + cmp.Or(string(t.declared.Unit), "us") +
		"; truncate it, or put it in a field tagged `mr:\"unit=ns\"`")
}

func (t *Type) countTimestamp(at time.Time) (abi.Int128, error) {
	seconds, nanos := at.Unix(), int64(at.Nanosecond())
	if t.declared.Local {
		seconds = WallSeconds(at)
	}
	if nanos%t.nanosPerUnit() != 0 {
		return abi.Int128{}, t.tooFine(at.Format(time.RFC3339Nano))
	}
	perSecond := t.declared.Unit.PerSecond()
	count := seconds*perSecond + nanos/t.nanosPerUnit()
	if back, _ := floorDiv(count, perSecond); back != seconds { // the count wrapped around
		return abi.Int128{}, errors.New(at.Format(time.RFC3339Nano) + " is too far from 1970 for its unit")
	}
	return abi.Widen(count), nil
}

// WallSeconds returns the seconds since 1970 on the clock of a time's own zone.
func WallSeconds(at time.Time) int64 {
	_, offset := at.Zone()
	return at.Unix() + int64(offset)
}

func floorDiv(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

func (t *Type) countTimeOfDay(nanos int64) (abi.Int128, error) {
	switch {
	case nanos < 0 || nanos > nanosPerDay:
		return abi.Int128{}, errors.New(time.Duration(nanos).String() + " after midnight is not a time of day")
	case nanos%t.nanosPerUnit() != 0:
		return abi.Int128{}, t.tooFine(time.Duration(nanos).String() + " after midnight")
	}
	return abi.Widen(nanos / t.nanosPerUnit()), nil
}

func (t *Type) countDecimal(n decimal.Number) (abi.Int128, error) {
	precision := cmp.Or(t.declared.Precision, abi.MaxPrecision)
	scaled, exact := n.Rescale(t.declared.Scale)
	if !exact || !scaled.Fits(precision) {
		return abi.Int128{}, errors.New(n.String() + " does not fit precision " + strconv.Itoa(precision) +
			" and scale " + strconv.Itoa(t.declared.Scale) + "; round it, or declare more digits")
	}
	return scaled.Unscaled(), nil
}

// setScaled stores a count of the declared unit.
func (t *Type) setScaled(p unsafe.Pointer, count abi.Int128) error {
	small, fits := count.Int64()
	switch t.kind {
	case kindDecimal:
		*(*decimal.Number)(p), fits = decimal.New(count, t.declared.Scale)
	case kindTimestamp:
		*(*time.Time)(p) = timestampOf(small, t.declared.Unit.PerSecond())
	case kindTimeOfDay:
		fits = fits && small >= 0 && small <= nanosPerDay/t.nanosPerUnit()
		*(*int64)(p) = small * t.nanosPerUnit()
	default:
		fits = false
	}
	if !fits {
		return errors.New("the number is out of range for " + t.goType.String())
	}
	return nil
}

func timestampOf(count, perSecond int64) time.Time {
	seconds, rest := floorDiv(count, perSecond)
	if rest != 0 {
		rest *= 1e9 / perSecond
	}
	return time.Unix(seconds, rest).UTC()
}

// AppendTaggedDecimal encodes a decimal together with its scale.
func AppendTaggedDecimal(b []byte, n decimal.Number) []byte {
	count := n.Unscaled()
	b = append(abi.AppendExtHead(b, abi.ExtDecimal, 17), byte(n.Scale()))
	b = binary.BigEndian.AppendUint64(b, uint64(count.High))
	return binary.BigEndian.AppendUint64(b, count.Low)
}

// setTagged stores an extension, given from its type byte on.
func (t *Type) setTagged(p unsafe.Pointer, ext []byte) error {
	tag, body := ext[0], ext[1:]
	word := func(at int) int64 { return int64(binary.BigEndian.Uint64(body[at:])) }
	switch {
	case tag == abi.ExtWide && len(body) == 16:
		return t.setScaled(p, abi.Int128{High: word(0), Low: uint64(word(8))})
	case tag == abi.ExtDecimal && len(body) == 17:
		if n, ok := decimal.New(abi.Int128{High: word(1), Low: uint64(word(9))}, int(body[0])); ok {
			return t.setDecimal(p, n)
		}
	case tag == abi.ExtDate && len(body) == 8 && t.declared.Type == abi.TypeDate,
		tag == abi.ExtTime && len(body) == 8 && t.kind == kindTimeOfDay:
		*(*int64)(p) = word(0)
		return nil
	case (tag == abi.ExtInstant || tag == abi.ExtLocal) && len(body) == 12 && t.kind == kindTimestamp:
		*(*time.Time)(p) = time.Unix(word(0), int64(binary.BigEndian.Uint32(body[8:]))).UTC()
		return nil
	}
	return t.mismatch(abi.Head{Kind: abi.KindExt})
}

// setDecimal stores a number in a Decimal, or in an integer that has a scale.
func (t *Type) setDecimal(p unsafe.Pointer, n decimal.Number) error {
	if t.kind == kindDecimal {
		*(*decimal.Number)(p) = n
		return nil
	}
	count, err := t.countDecimal(n)
	small, fits := count.Int64()
	if err != nil || !fits || t.declared.Type != abi.TypeDecimal {
		return errors.New("the decimal " + n.String() + " does not fit " + t.goType.String())
	}
	return t.setScalar(p, abi.Head{Kind: abi.KindInt, N: uint64(small)})
}
