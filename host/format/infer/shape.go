// Package infer finds the types of values that no plugin declared: those of abi.TypeInferred.
//
// Each task observes what it emits in a Shape. The shapes are merged, and give the fields of the
// output. The records are then converted to those fields, and written as any others are.
package infer

import (
	"math"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/table"
)

// A Shape sums up the values seen at one place in a record. The zero value has seen none.
//
// A shape depends only on the set of values, and not on their order or on how they were divided among
// shapes that were merged. Each of its parts only ever moves one way: flags are set, numbers grow,
// Items give way to Item, and Members to Key and Value.
type Shape struct {
	Seen  Kinds `msgpack:"seen,omitempty"`
	Scale int   `msgpack:"scale,omitempty"` // the largest of any decimal

	Items []Shape `msgpack:"items,omitempty"` // while every array is a tuple of one length
	Item  *Shape  `msgpack:"item,omitempty"`  // after that

	Members []Member `msgpack:"members,omitempty"` // while maps have few keys, all strings; sorted by name
	Key     *Shape   `msgpack:"key,omitempty"`     // after that
	Value   *Shape   `msgpack:"value,omitempty"`
}

// Member sums up the values under one name in maps.
type Member struct {
	Name     string `msgpack:"name"`
	Position int    `msgpack:"position,omitempty"` // the latest at which a map had it
	Missing  bool   `msgpack:"missing,omitempty"`  // some map lacked it
	Shape    Shape  `msgpack:"shape"`
}

// Kinds is a set of kinds of value, and of facts about them.
type Kinds uint32

const (
	kindBool Kinds = 1 << iota
	kindInt
	kindFloat
	kindDecimal
	kindString
	kindBytes
	kindDate
	kindInstant
	kindLocal
	kindTime
	kindArray
	kindMap
	kindOther // an extension that is not wasmr's, or a value nested too deep

	hasNil
	hasNegative // an integer below zero
	hasUint     // an integer that only a uint64 holds
	hasWide     // an integer that 64 bits do not hold
	hasFraction // a float that no int64 equals
	hasNanos    // a timestamp or time that is finer than a microsecond
	hasListByte // an array that starts with listByte

	allKinds = hasNil - 1
	numbers  = kindInt | kindFloat | kindDecimal
)

// listByte starts an array with a 32-bit length. Scripts use it for a list, however short, to tell it from a tuple.
const listByte = 0xdd

// maxFields is the length of the longest tuple.
const maxFields = 1024

// maxMembers is how many names the maps at one place may have before they count as data, and not as
// a record's fields. It falls with depth, to keep a shape small.
func maxMembers(depth int) int { return max(maxFields>>(3*depth), 16) }

// Observe adds the value at i, and returns its end, or abi.Invalid if it is malformed.
func (s *Shape) Observe(b []byte, i int) (next int) { return s.observe(b, i, 0) }

func (s *Shape) observe(b []byte, i, depth int) int {
	h, body := abi.ReadHead(b, i)
	if body == abi.Invalid {
		return body
	}
	switch h.Kind {
	case abi.KindNil:
		s.Seen |= hasNil
	case abi.KindBool:
		s.Seen |= kindBool
	case abi.KindInt:
		s.Seen |= kindInt | hasNegative*Kinds(h.N>>63)
	case abi.KindUint:
		s.Seen |= kindInt | hasUint
	case abi.KindFloat:
		s.Seen |= kindFloat
		v := math.Float64frombits(h.N)
		if v != math.Trunc(v) || math.Abs(v) >= 1<<63 {
			s.Seen |= hasFraction
		}
	case abi.KindString:
		if table.IsBin(b[i]) {
			s.Seen |= kindBytes
		} else {
			s.Seen |= kindString
		}
		return body + int(h.N)
	case abi.KindExt:
		s.observeExtension(b, i)
		return body + int(h.N)
	default:
		if depth >= abi.MaxDepth {
			s.Seen |= kindOther
			return abi.Skip(b, i)
		}
		if h.Kind == abi.KindArray {
			return s.observeArray(b, body, int(h.N), b[i] == listByte, depth)
		}
		return s.observeMap(b, body, int(h.N), depth)
	}
	return body
}

func (s *Shape) observeExtension(b []byte, i int) {
	tagged, next := logical.ReadTagged(b, i)
	if next == abi.Invalid {
		_, next = abi.ReadInt128(b, i)
		if next == abi.Invalid {
			s.Seen |= kindOther
		} else {
			s.Seen |= kindInt | hasWide
		}
		return
	}
	switch tagged.Ext {
	case abi.ExtDecimal:
		s.Seen |= kindDecimal
		s.Scale = max(s.Scale, tagged.Scale)
	case abi.ExtDate:
		s.Seen |= kindDate
	case abi.ExtInstant:
		s.Seen |= kindInstant
	case abi.ExtLocal:
		s.Seen |= kindLocal
	case abi.ExtTime:
		s.Seen |= kindTime
	}
	if tagged.Nanos%1000 != 0 {
		s.Seen |= hasNanos
	}
}

func (s *Shape) observeArray(b []byte, i, count int, isList bool, depth int) int {
	switch {
	case isList:
		s.Seen |= hasListByte
		s.becomeList(depth)
	case count == 0 || count > maxFields || s.Seen&kindArray != 0 && count != len(s.Items):
		s.becomeList(depth)
	case s.Seen&kindArray == 0:
		s.Items = make([]Shape, count)
	}
	s.Seen |= kindArray
	for n := 0; n < count && i != abi.Invalid; n++ {
		i = s.item(n).observe(b, i, depth+1)
	}
	return i
}

func (s *Shape) observeMap(b []byte, i, count, depth int) int {
	hadMaps, start := s.Seen&kindMap != 0, i
	s.Seen |= kindMap
	for n := 0; n < count && i != abi.Invalid; n++ {
		member, value := s.memberAt(b, i, hadMaps, depth)
		if member == nil {
			s.becomeMap(depth)
			i = s.Value.observe(b, s.Key.observe(b, i, depth+1), depth+1)
			continue
		}
		member.Position = max(member.Position, n)
		i = member.Shape.observe(b, value, depth+1)
	}
	if count < len(s.Members) && i != abi.Invalid {
		s.markMissing(b, start, count)
	}
	return i
}

// memberAt finds or adds the member that the key at i names. It returns nil if there can be none.
func (s *Shape) memberAt(b []byte, i int, missingSoFar bool, depth int) (_ *Member, value int) {
	name, value := abi.ReadString(b, i)
	if s.Key != nil || value == abi.Invalid || table.IsBin(b[i]) {
		return nil, 0
	}
	at, found := s.find(name)
	if !found && len(s.Members) == maxMembers(depth) {
		return nil, 0
	}
	if !found {
		s.Members = slices.Insert(s.Members, at, Member{Name: string(name), Missing: missingSoFar})
	}
	return &s.Members[at], value
}

// markMissing marks the members that a map's pairs, which start at i, do not name.
func (s *Shape) markMissing(b []byte, i, count int) {
	var present [maxFields]bool
	for range count {
		name, value := abi.ReadString(b, i)
		at, _ := s.find(name)
		present[at] = true
		i = abi.Skip(b, value)
	}
	for at := range s.Members {
		s.Members[at].Missing = s.Members[at].Missing || !present[at]
	}
}

func (s *Shape) find(name []byte) (at int, found bool) {
	return slices.BinarySearchFunc(s.Members, name, func(m Member, name []byte) int {
		return strings.Compare(m.Name, string(name))
	})
}

// item returns the shape of the nth value of arrays.
func (s *Shape) item(n int) *Shape {
	switch {
	case s.Item != nil:
		return s.Item
	case n < len(s.Items):
		return &s.Items[n]
	}
	return &Shape{}
}
