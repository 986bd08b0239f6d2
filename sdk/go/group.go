package mr

import (
	"iter"
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/hostcall"
)

// Marks beyond the ABI's. Like abi.NewGroup, each stops an iteration.
const (
	markBad      = abi.NewGroup + 1 + iota // a record that does not fit its type
	markBadGroup                           // the same, when it starts a group
	markRefill                             // follows the last record of a chunk
	markEnd                                // follows the last record of all
)

type entry[K, V any] struct {
	codec.Header
	key K
	val V
}

// Group is the records whose keys agree up to the field tagged `mr:"group"`, or entirely. They come in
// key order, and those of one key in input order. They are streamed, so a group may be of any size but
// can be read only once: a second loop goes on where the first stopped.
type Group[K, V any] struct {
	at     uintptr // bytes into entries of the next record
	first  K
	reader *codec.Reader
	err    error // for the record with a bad mark
	// Entry 0 holds only the last key of the chunk before. The last may hold only a mark.
	entries [1 + codec.MaxSlots + 1]entry[K, V]
}

// Key returns the key of the group's first record.
func (g *Group[K, V]) Key() K { return g.first }

// All yields each record's own whole key, and its value.
func (g *Group[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for {
			e := g.entry(g.at)
			if e.Mark >= abi.NewGroup {
				if e.Mark != markRefill {
					return
				}
				g.refill()
				continue
			}
			g.at += unsafe.Sizeof(*e)
			if !yield(g.entry(uintptr(e.KeyAt)).key, e.val) {
				return
			}
		}
	}
}

// Values yields each record's value.
func (g *Group[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		g.All()(func(_ K, value V) bool { return yield(value) })
	}
}

func (g *Group[K, V]) entry(at uintptr) *entry[K, V] {
	return (*entry[K, V])(unsafe.Add(unsafe.Pointer(&g.entries), at))
}

func (g *Group[K, V]) refill() {
	const first = 1
	size := unsafe.Sizeof(g.entries[0])
	g.entries[0].key = g.entry(uintptr(g.entry(g.at - size).KeyAt)).key
	g.at = first * size
	if g.reader.Done() {
		clear(g.entries[:])
		if !current().nextBatch(g.reader) {
			g.entries[first].Mark = markEnd
			return
		}
	}
	n, err := g.reader.Read(first, first+codec.MaxSlots)
	g.err = err
	if err != nil {
		if bad := &g.entries[n-1]; bad.Mark == abi.NewGroup {
			bad.Mark = markBadGroup
		} else {
			bad.Mark = markBad
		}
	}
	g.entries[n].Mark = markRefill
}

func groupLoop[K, V, O any](types pairType, fn func(*Group[K, V], O) error, out O) {
	g := new(Group[K, V])
	e := &g.entries[1]
	size := unsafe.Sizeof(*e)
	g.reader = codec.NewGroupReader(unsafe.Pointer(&g.entries), size,
		codec.Part{Type: types.key, Offset: unsafe.Offsetof(e.key)},
		codec.Part{Type: types.value, Offset: unsafe.Offsetof(e.val)})
	g.at, e.Mark = size, markRefill
	for {
		e = g.entry(g.at)
		if e.Mark != abi.NewGroup {
			if !g.seek() {
				return
			}
			continue
		}
		hostcall.Cursor++
		g.first, e.Mark = e.key, abi.NewKey
		if err := fn(g, out); err != nil {
			reportBad(err)
		}
	}
}

// seek passes over what is left of a group, and reports whether another follows.
func (g *Group[K, V]) seek() bool {
	for {
		switch g.entry(g.at).Mark {
		case abi.NewGroup:
			return true
		case markEnd:
			return false
		case markRefill:
			g.refill()
			continue
		case markBadGroup:
			hostcall.Cursor++
			reportBad(g.err)
		case markBad:
			reportBad(g.err)
		}
		g.at += unsafe.Sizeof(g.entries[0])
	}
}

func runCombiner[K, V any](types pairType, fn func(*Group[K, V], func(V)) error) {
	out := newOut[uint64, V](pairType{typeOf[uint64](), types.value}, hostcall.Emit)
	groupLoop(types, fn, func(v V) { out.Emit(hostcall.Cursor, v) })
	out.flush()
}
