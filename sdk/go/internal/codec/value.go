package codec

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"unsafe"

	"wasmr/abi"
)

// Float32Byte starts a float of 32 bits.
const Float32Byte = 0xca

// slice is the layout of any Go slice.
type slice struct {
	data     unsafe.Pointer
	len, cap int
}

// Append encodes the value at p.
func (t *Type) Append(b []byte, p unsafe.Pointer) []byte {
	switch t.kind {
	case kindBool:
		return abi.AppendBool(b, *(*bool)(p))
	case kindInt:
		unused := 64 - 8*t.size
		return abi.AppendInt(b, int64(loadInt(p, t.size)<<unused)>>unused)
	case kindUint:
		return abi.AppendUint(b, loadInt(p, t.size))
	case kindFloat:
		if t.size == 4 { // its own form, so that 0.1 prints as 0.1
			return binary.BigEndian.AppendUint32(append(b, Float32Byte), *(*uint32)(p))
		}
		return abi.AppendFloat(b, *(*float64)(p))
	case kindString, kindBytes:
		return abi.AppendString(b, *(*string)(p))
	case kindByteArray:
		return abi.AppendString(b, unsafe.String((*byte)(p), t.size))
	case kindAny:
		if encoded := *(*[]byte)(p); len(encoded) > 0 {
			return append(b, encoded...)
		}
	case kindTuple:
		b = abi.AppendArray(b, len(t.fields))
		for _, f := range t.fields {
			b = f.Append(b, unsafe.Add(p, f.offset))
		}
		return b
	case kindList:
		list, elem := (*slice)(p), t.fields[0]
		b = abi.AppendArray(b, list.len)
		for i := range uintptr(list.len) {
			b = elem.Append(b, unsafe.Add(list.data, i*elem.size))
		}
		return b
	case kindOptional:
		if target := *(*unsafe.Pointer)(p); target != nil {
			return t.fields[0].Append(b, target)
		}
	}
	return append(b, abi.NilByte)
}

// Decode stores the value at b[i] in p, and returns the position after it. Strings and byte slices
// point into b.
func (t *Type) Decode(b []byte, i int, p unsafe.Pointer) (int, error) {
	h, next := abi.ReadHead(b, i)
	if next == abi.Invalid {
		return next, abi.ErrMalformed
	}
	switch {
	case t.kind == kindNil:
		return abi.Skip(b, i), nil
	case t.kind == kindAny:
		if next = abi.Skip(b, i); next == abi.Invalid {
			return next, abi.ErrMalformed
		}
		*(*[]byte)(p) = b[i:next:next]
	case t.kind == kindOptional && h.Kind == abi.KindNil:
		*(*unsafe.Pointer)(p) = nil
	case t.kind == kindOptional:
		return t.fields[0].Decode(b, i, t.allocate(p, 1, b))
	case h.Kind == abi.KindString:
		end := next + int(h.N)
		return end, t.setString(p, b[next:end:end], h)
	case h.Kind == abi.KindArray:
		return t.decodeArray(b, next, p, h)
	case h.Kind == abi.KindNil && (t.kind == kindList || t.kind == kindBytes):
		*(*slice)(p) = slice{}
	default:
		return next, t.setScalar(p, h)
	}
	return next, nil
}

func (t *Type) setString(p unsafe.Pointer, s []byte, h abi.Head) error {
	switch {
	case t.kind == kindString:
		*(*string)(p) = unsafe.String(unsafe.SliceData(s), len(s))
	case t.kind == kindBytes:
		*(*[]byte)(p) = s
	case t.kind == kindByteArray && uintptr(len(s)) == t.size:
		copy(unsafe.Slice((*byte)(p), t.size), s)
	default:
		return t.mismatch(h)
	}
	return nil
}

func (t *Type) decodeArray(b []byte, i int, p unsafe.Pointer, h abi.Head) (_ int, err error) {
	switch {
	case t.kind == kindTuple && h.N == uint64(len(t.fields)):
		for _, f := range t.fields {
			if i, err = f.Decode(b, i, unsafe.Add(p, f.offset)); err != nil {
				return i, errors.New("field " + cmp.Or(f.Name, "of an array") + ": " + err.Error())
			}
		}
	case t.kind == kindList && h.N <= uint64(len(b)-i):
		n, elem := int(h.N), t.fields[0]
		data := t.allocate(p, n, b)
		for at := uintptr(0); at < uintptr(n) && err == nil; at++ {
			i, err = elem.Decode(b, i, unsafe.Add(data, at*elem.size))
		}
	default:
		err = t.mismatch(h)
	}
	return i, err
}

func (t *Type) setScalar(p unsafe.Pointer, h abi.Head) error {
	isInt := h.Kind == abi.KindInt || h.Kind == abi.KindUint
	switch {
	case t.kind == kindBool && h.Kind == abi.KindBool:
		*(*bool)(p) = h.N != 0
	case (t.kind == kindInt || t.kind == kindUint) && isInt:
		least, span := intRange(t.size, t.kind == kindUint)
		fits := h.N-least <= span
		if h.Kind == abi.KindUint {
			fits = t.kind == kindUint && t.size == 8
		}
		if !fits {
			return t.mismatch(h)
		}
		storeInt(p, t.size, h.N)
	case t.kind == kindFloat && (isInt || h.Kind == abi.KindFloat):
		f := math.Float64frombits(h.N)
		switch h.Kind {
		case abi.KindInt:
			f = float64(int64(h.N))
		case abi.KindUint:
			f = float64(h.N)
		}
		if t.size == 8 {
			*(*float64)(p) = f
		} else if *(*float32)(p) = float32(f); math.IsInf(float64(float32(f)), 0) && !math.IsInf(f, 0) {
			return t.mismatch(h)
		}
	default:
		return t.mismatch(h)
	}
	return nil
}

// intRange says which int64s fit an integer of size bytes: those whose distance above least is at most span.
func intRange(size uintptr, unsigned bool) (least, span uint64) {
	span = math.MaxUint64 >> (64 - 8*size)
	if unsigned {
		return 0, min(span, math.MaxInt64)
	}
	return ^(span >> 1), span
}

func (t *Type) mismatch(h abi.Head) error {
	found := h.Kind.String()
	switch h.Kind {
	case abi.KindInt:
		found = strconv.FormatInt(int64(h.N), 10)
	case abi.KindUint:
		found = strconv.FormatUint(h.N, 10)
	case abi.KindArray, abi.KindString:
		found += " of length " + strconv.FormatUint(h.N, 10)
	}
	return errors.New(found + " does not fit " + t.goType.String())
}

func loadInt(p unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	}
	return *(*uint64)(p)
}

func storeInt(p unsafe.Pointer, size uintptr, n uint64) {
	switch size {
	case 1:
		*(*uint8)(p) = uint8(n)
	case 2:
		*(*uint16)(p) = uint16(n)
	case 4:
		*(*uint32)(p) = uint32(n)
	default:
		*(*uint64)(p) = n
	}
}
