package codec

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"unsafe"

	"wasmr/abi"
)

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
	case t.kind == kindAny, t.kind == kindRow && h.Kind == abi.KindArray:
		next = abi.Skip(b, i)
		if next == abi.Invalid {
			return next, abi.ErrMalformed
		}
		if t.kind == kindRow {
			*(*Row)(p) = Row{encoded: b[i:next:next], table: t.rowTable()}
		} else {
			*(*[]byte)(p) = b[i:next:next]
		}
	case t.kind == kindOptional && h.Kind == abi.KindNil:
		*(*unsafe.Pointer)(p) = nil
	case t.kind == kindOptional:
		return t.fields[0].Decode(b, i, t.allocate(p, 1, b))
	case h.Kind == abi.KindString:
		end := next + int(h.N)
		return end, t.setString(p, b[next:end:end], h)
	case h.Kind == abi.KindArray:
		return t.decodeArray(b, next, p, h)
	case t.kind == kindMap && (h.Kind == abi.KindMap || h.Kind == abi.KindNil):
		return t.decodeMap(b, next, p, int(h.N))
	case h.Kind == abi.KindExt:
		return t.decodeExtension(b, i, p)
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
	case t.isScaled() && isInt:
		n := abi.Int128{Low: h.N}
		if h.Kind == abi.KindInt {
			n = abi.Widen(int64(h.N))
		}
		return t.setCount(p, n)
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
			return nil
		}
		if math.IsInf(float64(float32(f)), 0) && !math.IsInf(f, 0) {
			return t.mismatch(h)
		}
		*(*float32)(p) = float32(f)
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
