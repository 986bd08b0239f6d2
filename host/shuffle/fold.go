package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"wasmr/abi"
	"wasmr/abi/order"
)

// DataError says that what a plugin emitted cannot be shuffled.
type DataError struct {
	Key []byte // in MessagePack; nil if the batch is malformed
	Err error
}

func (e *DataError) Error() string { return e.Err.Error() }

var errOverflow = errors.New("a sum overflows a 64-bit integer; sum floats instead")

// folder runs a declared fold on MessagePack values.
type folder struct {
	folds       []abi.Fold
	left, right []byte // sort keys, for min and max
}

// fold appends to dst the fold of a with the later value b.
func (f *folder) fold(dst, a, b []byte) ([]byte, error) {
	if len(f.folds) == 1 {
		return f.foldField(dst, f.folds[0], a, b)
	}
	headA, i := abi.ReadHead(a, 0)
	headB, j := abi.ReadHead(b, 0)
	if want := (abi.Head{Kind: abi.KindArray, N: uint64(len(f.folds))}); headA != want || headB != want {
		return nil, fmt.Errorf("the stage folds %d fields, but a value is not a tuple of that many", len(f.folds))
	}
	dst = append(dst, a[:i]...)
	for _, fold := range f.folds {
		endA, endB := abi.Skip(a, i), abi.Skip(b, j)
		var err error
		if dst, err = f.foldField(dst, fold, a[i:endA], b[j:endB]); err != nil {
			return nil, err
		}
		i, j = endA, endB
	}
	return dst, nil
}

func (f *folder) foldField(dst []byte, fold abi.Fold, a, b []byte) ([]byte, error) {
	x, _ := abi.ReadHead(a, 0)
	y, _ := abi.ReadHead(b, 0)
	if x.Kind == abi.KindInt && y.Kind == abi.KindInt {
		n, ok := foldInts(fold, int64(x.N), int64(y.N))
		if !ok {
			return nil, errOverflow
		}
		return abi.AppendInt(dst, n), nil
	}
	switch fold {
	case abi.FoldFirst:
		return append(dst, a...), nil
	case abi.FoldLast:
		return append(dst, b...), nil
	case abi.FoldSum:
		return sumFloats(dst, x, y)
	}
	var ascending order.Order
	var errA, errB error
	f.left, _, _, errA = ascending.Append(f.left[:0], a, 0)
	f.right, _, _, errB = ascending.Append(f.right[:0], b, 0)
	if errA != nil || errB != nil {
		return nil, fmt.Errorf("%s goes by key order, which a map or an extension does not have", fold)
	}
	if c := bytes.Compare(f.left, f.right); c != 0 && c > 0 == (fold == abi.FoldMin) {
		a = b
	}
	return append(dst, a...), nil
}

func foldInts(fold abi.Fold, a, b int64) (n int64, ok bool) {
	switch fold {
	case abi.FoldSum:
		n = a + b
		return n, (n^a)&(n^b) >= 0
	case abi.FoldMin:
		return min(a, b), true
	case abi.FoldMax:
		return max(a, b), true
	case abi.FoldFirst:
		return a, true
	}
	return b, true
}

func sumFloats(dst []byte, terms ...abi.Head) ([]byte, error) {
	var sum float64
	for _, h := range terms {
		switch h.Kind {
		case abi.KindFloat:
			sum += math.Float64frombits(h.N)
		case abi.KindInt:
			sum += float64(int64(h.N))
		case abi.KindUint:
			return nil, errOverflow
		default:
			return nil, fmt.Errorf("cannot sum a value of type %s", h.Kind)
		}
	}
	return abi.AppendFloat(dst, sum), nil
}
