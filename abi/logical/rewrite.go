package logical

import (
	"errors"

	"wasmr/abi"
)

// Tag appends the value at i, which is in f's declared form, with every date, timestamp, time and
// decimal in it tagged. It returns the value's end.
func Tag(dst []byte, f *abi.Field, b []byte, i int) (_ []byte, next int, err error) {
	return rewriter{leaf: tagLeaf}.rewrite(dst, f, b, i)
}

// TagAndName is Tag, and also turns each tuple whose fields have names into a map by those names.
func TagAndName(dst []byte, f *abi.Field, b []byte, i int) (_ []byte, next int, err error) {
	return rewriter{leaf: tagLeaf, nameFields: true}.rewrite(dst, f, b, i)
}

// Untag appends the value at i with every tagged value in the form that f declares for it, and
// returns the value's end. Other values, and those of fields that declare no type, stay as they are.
func Untag(dst []byte, f *abi.Field, b []byte, i int) (_ []byte, next int, err error) {
	return rewriter{leaf: untagLeaf}.rewrite(dst, f, b, i)
}

func tagLeaf(dst []byte, f *abi.Field, value []byte) ([]byte, error) {
	v, end := abi.ReadInt128(value, 0)
	if end == abi.Invalid || !IsCounted(f.Type) {
		return append(dst, value...), nil
	}
	return TaggedOf(f, v).Append(dst), CheckRange(f, v)
}

func untagLeaf(dst []byte, f *abi.Field, value []byte) ([]byte, error) {
	tagged, end := ReadTagged(value, 0)
	if end == abi.Invalid || IsOpen(f.Type) {
		return append(dst, value...), nil
	}
	v, err := tagged.Count(f)
	if err != nil {
		return dst, errors.New(string(tagged.AppendText(nil)) + " " + err.Error())
	}
	return abi.AppendInt128(dst, v), nil
}

// A rewriter copies the arrays and maps that a field describes, and hands every value inside them to leaf.
type rewriter struct {
	leaf       func(dst []byte, f *abi.Field, value []byte) ([]byte, error)
	nameFields bool
}

func (r rewriter) rewrite(dst []byte, f *abi.Field, b []byte, i int) (_ []byte, next int, err error) {
	h, body := abi.ReadHead(b, i)
	isMap := h.Kind == abi.KindMap && f.Type == abi.TypeMap
	isArray := h.Kind == abi.KindArray && f.Type != abi.TypeMap
	if len(f.Fields) == 0 || !isMap && !isArray {
		next = abi.Skip(b, i)
		if next == abi.Invalid {
			return dst, next, abi.ErrMalformed
		}
		dst, err = r.leaf(dst, f, b[i:next])
		return dst, next, err
	}
	values := int(h.N)
	named := r.nameFields && HasNames(f) && values == len(f.Fields)
	if named {
		dst = abi.AppendMap(dst, values)
	} else {
		dst = append(dst, b[i:body]...)
	}
	if isMap {
		values *= 2
	}
	next = body
	for n := 0; n < values && err == nil; n++ {
		inner := Inner(f, n)
		if named {
			dst = abi.AppendString(dst, inner.Name)
		}
		dst, next, err = r.rewrite(dst, inner, b, next)
	}
	return dst, next, err
}
