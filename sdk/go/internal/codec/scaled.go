package codec

import (
	"errors"
	"time"
	"unsafe"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/sdk/go/internal/decimal"
)

// Timestamps, times of day and decimals travel as a count of the unit that their field declares, which
// is not how Go holds them. Both ways go through logical.Tagged, whose conversions never round.

func (t *Type) isScaled() bool {
	return t.kind == kindTimestamp || t.kind == kindTimeOfDay || t.kind == kindDecimal
}

// TaggedTimestamp returns an instant, or if it is local the reading of the clock in its own zone.
func TaggedTimestamp(at time.Time, local bool) logical.Tagged {
	ext, seconds := byte(abi.ExtInstant), at.Unix()
	if local {
		_, offset := at.Zone()
		ext, seconds = abi.ExtLocal, seconds+int64(offset)
	}
	return logical.Tagged{Ext: ext, N: abi.Widen(seconds), Nanos: int64(at.Nanosecond())}
}

// TaggedTimeOfDay returns the time that is some nanoseconds after midnight.
func TaggedTimeOfDay(nanos int64) logical.Tagged {
	return logical.TaggedOf(&abi.Field{Type: abi.TypeTime, Unit: abi.Nanoseconds}, abi.Widen(nanos))
}

func (t *Type) appendScaled(b []byte, p unsafe.Pointer) []byte {
	var value logical.Tagged
	switch t.kind {
	case kindTimestamp:
		value = TaggedTimestamp(*(*time.Time)(p), t.declared.Local)
	case kindTimeOfDay:
		value = TaggedTimeOfDay(*(*int64)(p))
	default:
		value = (*decimal.Number)(p).Tagged()
	}
	if t.declared.Type == abi.TypeInferred {
		return value.Append(b)
	}
	count, err := value.Count(&t.declared)
	if err != nil {
		why := string(value.AppendText(nil)) + " " + err.Error() + "; round it first, or declare more in its field's tag"
		if t.Name != "" {
			why = "field " + t.Name + ": " + why
		}
		Refuse(errors.New(why))
		count = abi.Int128{}
	}
	return abi.AppendInt128(b, count)
}

// setCount stores a count of the declared unit.
func (t *Type) setCount(p unsafe.Pointer, count abi.Int128) error {
	_, fits := count.Int64()
	if t.kind == kindDecimal {
		*(*decimal.Number)(p), fits = decimal.New(count, t.declared.Scale)
	} else if fits {
		return t.setTagged(p, logical.TaggedOf(&t.declared, count))
	}
	if !fits {
		return errors.New("the number is out of range for " + t.goType.String())
	}
	return nil
}

// decodeExtension reads a wide integer or a tagged value.
func (t *Type) decodeExtension(b []byte, i int, p unsafe.Pointer) (int, error) {
	if count, next := abi.ReadInt128(b, i); next != abi.Invalid && t.isScaled() {
		return next, t.setCount(p, count)
	}
	if value, next := logical.ReadTagged(b, i); next != abi.Invalid {
		return next, t.setTagged(p, value)
	}
	return i, t.mismatch(abi.Head{Kind: abi.KindExt})
}

func (t *Type) setTagged(p unsafe.Pointer, value logical.Tagged) error {
	switch seconds := int64(value.N.Low); {
	case t.kind == kindDecimal && value.Ext == abi.ExtDecimal:
		*(*decimal.Number)(p) = decimal.Number{Unscaled: value.N, Scale: value.Scale}
		return nil
	case t.kind == kindTimestamp && (value.Ext == abi.ExtInstant || value.Ext == abi.ExtLocal):
		*(*time.Time)(p) = time.Unix(seconds, value.Nanos).UTC()
		return nil
	case t.kind == kindTimeOfDay && value.Ext == abi.ExtTime && seconds >= 0 && seconds <= 24*60*60:
		*(*int64)(p) = seconds*1e9 + value.Nanos
		return nil
	case t.kind == kindInt || t.kind == kindUint: // a date, or a decimal that Go holds as an integer
		count, err := value.Count(&t.declared)
		if small, fits := count.Int64(); err == nil && fits {
			return t.setScalar(p, abi.Head{Kind: abi.KindInt, N: uint64(small)})
		}
	}
	return errors.New(string(value.AppendText(nil)) + " does not fit " + t.goType.String())
}
