package mr

import (
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/hostcall"
)

// KeyBy pairs each record with a key, for a join or a shuffle.
func KeyBy[T, K any](from Source[T], key func(record T) K) *Pairs[K, T] {
	o := from.origin(nil)
	loop := func(out *Out[K, T]) {
		s := &sieve{isOn: out.types.key.IsInt64()}
		eachChunk(o, func(records []T) { keyChunk(s, records, key, out) })
	}
	return newPairs(pairTypeOf[K, T](o.record), []source{{origin: o}}, []mapper[K, T]{{loop: loop}})
}

// sieve asks the host which keys a join may match, so that only their records are encoded.
type sieve struct {
	isOn bool
	keys [codec.MaxSlots]int64
	kept [codec.MaxSlots]uint32
}

//go:noinline
func keyChunk[T, K any](s *sieve, records []T, key func(T) K, out *Out[K, T]) {
	if unsafe.Sizeof(*new(K)) != 8 || !s.isOn {
		for i := range records {
			hostcall.Cursor++
			out.Emit(key(records[i]), records[i])
		}
		return
	}
	before := hostcall.Cursor
	for i := range records {
		hostcall.Cursor++
		s.keys[i] = cast[int64](key(records[i]))
	}
	count := hostcall.MayMatch(s.keys[:len(records)], s.kept[:])
	if count < 0 {
		s.isOn = false
		for count = 0; count < len(records); count++ {
			s.kept[count] = uint32(count)
		}
	}
	for _, i := range s.kept[:count] {
		hostcall.Cursor = before + uint64(i) + 1 // a partitioner or a fold may fail
		out.Emit(cast[K](s.keys[i]), records[i])
	}
	hostcall.Cursor = before + uint64(len(records))
}

// Join calls fn for each left and right value whose keys are equal. A key that is nil, or has a nil
// field, matches nothing. The host picks the way to join from the sizes of the sides. The matches come
// in an order that the input fixes, but not in key order.
func Join[K, L, R, K2, V2 any](left Source[KV[K, L]], right Source[KV[K, R]], fn func(L, R, *Out[K2, V2]) error) *Pairs[K2, V2] {
	return mapJoin(newJoin(abi.JoinInner, left, right), func(m match[K, L, R], out *Out[K2, V2]) error {
		return fn(m.Left, m.Right, out)
	})
}

// LeftJoin is [Join], and also calls fn with a nil right value for each left one that has no match.
func LeftJoin[K, L, R, K2, V2 any](left Source[KV[K, L]], right Source[KV[K, R]], fn func(L, *R, *Out[K2, V2]) error) *Pairs[K2, V2] {
	return mapJoin(newJoin(abi.JoinLeft, left, right), func(m match[K, L, *R], out *Out[K2, V2]) error {
		return fn(m.Left, present(m.Right, m.Sides&abi.HasRight), out)
	})
}

// FullJoin is [Join], and also calls fn for each value of either side that has no match, with nil for the other.
func FullJoin[K, L, R, K2, V2 any](left Source[KV[K, L]], right Source[KV[K, R]], fn func(*L, *R, *Out[K2, V2]) error) *Pairs[K2, V2] {
	return mapJoin(newJoin(abi.JoinFull, left, right), func(m match[K, *L, *R], out *Out[K2, V2]) error {
		return fn(present(m.Left, m.Sides&abi.HasLeft), present(m.Right, m.Sides&abi.HasRight), out)
	})
}

// SemiJoin keeps the left pairs whose key is among the right ones, each once.
func SemiJoin[K, L, R any](left Source[KV[K, L]], right Source[KV[K, R]]) *Pairs[K, L] {
	return keepLeft[K, L](newJoin(abi.JoinSemi, left, right))
}

// AntiJoin keeps the left pairs whose key is not among the right ones.
func AntiJoin[K, L, R any](left Source[KV[K, L]], right Source[KV[K, R]]) *Pairs[K, L] {
	return keepLeft[K, L](newJoin(abi.JoinAnti, left, right))
}

// join is a source of a stage.
type join struct {
	kind        abi.JoinKind
	left, right *stage
}

// match is the record that the host makes for a join.
type match[K, L, R any] struct {
	Key   K
	Left  L
	Right R
	Sides int64
}

func newJoin[K, L, R any](kind abi.JoinKind, left Source[KV[K, L]], right Source[KV[K, R]]) *join {
	return &join{kind, stageOf(left), stageOf(right)}
}

// stageOf gives an input a stage of its own, since the host joins only stages.
func stageOf[K, V any](from Source[KV[K, V]]) *stage {
	if s := from.origin(nil).stage; s != nil {
		return s
	}
	return Identity(from).result()
}

// present tells a value that is itself nil, or None, from a side that is absent.
func present[T any](value *T, side int64) *T {
	if value == nil && side != 0 {
		return new(T)
	}
	return value
}

func mapJoin[K, L, R, K2, V2 any](j *join, fn func(match[K, L, R], *Out[K2, V2]) error) *Pairs[K2, V2] {
	record := matchType[K, L, R](j)
	record.SetField(2, j.right.value)
	return mapRecords(origin{join: j, record: record}, pairTypeOf[K2, V2](record), fn)
}

func keepLeft[K, L any](j *join) *Pairs[K, L] {
	from := origin{join: j, record: matchType[K, L, None](j)}
	return mapRecords(from, j.left.pairType, func(m match[K, L, None], out *Out[K, L]) error {
		out.Emit(m.Key, m.Left)
		return nil
	})
}

func matchType[K, L, R any](j *join) *codec.Type {
	record := typeOf[match[K, L, R]]()
	record.SetField(0, j.left.key)
	record.SetField(1, j.left.value)
	return record
}

func (j *join) describe() *abi.Join {
	return &abi.Join{Kind: j.kind, Left: j.left.name, Right: j.right.name, Key: j.left.key.Schema()}
}
