package mrtest

import (
	"bytes"
	"math"

	"wasmr/abi"
	"wasmr/abi/order"
)

// foldRun runs a declared fold over the records of one key.
func foldRun(folds []abi.Fold, run []pair) pair {
	total := run[0]
	for _, p := range run[1:] {
		if len(folds) == 1 {
			total.value = fold(folds[0], total.value, p.value)
			continue
		}
		_, i := abi.ReadHead(total.value, 0)
		_, j := abi.ReadHead(p.value, 0)
		tuple := abi.AppendArray(nil, len(folds))
		for _, op := range folds {
			endA, endB := abi.Skip(total.value, i), abi.Skip(p.value, j)
			tuple, i, j = append(tuple, fold(op, total.value[i:endA], p.value[j:endB])...), endA, endB
		}
		total.value = tuple
	}
	return total
}

func fold(op abi.Fold, a, b []byte) []byte {
	switch op {
	case abi.FoldSum:
		return sum(a, b)
	case abi.FoldLast:
		return b
	case abi.FoldMin, abi.FoldMax:
		x, _ := sortKey(order.Order{}, a)
		y, _ := sortKey(order.Order{}, b)
		if c := bytes.Compare(y, x); op == abi.FoldMin && c < 0 || op == abi.FoldMax && c > 0 {
			return b
		}
	}
	return a
}

func sum(a, b []byte) []byte {
	x, _ := abi.ReadHead(a, 0)
	y, _ := abi.ReadHead(b, 0)
	if x.Kind == abi.KindFloat && y.Kind == abi.KindFloat {
		return abi.AppendFloat(nil, math.Float64frombits(x.N)+math.Float64frombits(y.N))
	}
	total := int64(x.N + y.N)
	if x.Kind != abi.KindInt || y.Kind != abi.KindInt || (total < int64(x.N)) != (int64(y.N) < 0) {
		failf("the sum of %q and %q does not fit an int64 or a float64", pair{key: a}.line(), pair{key: b}.line())
	}
	return abi.AppendInt(nil, total)
}
