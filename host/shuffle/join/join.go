// Package join matches the stored records of two sides by key.
//
// The build side goes into a hash table, and the probe side streams past it. The records come in one
// order, whatever the memory: each probe record with its matches, in the order of the build side; and then
// the remainder, which is the build side's records that stand alone, in their order. A broadcast join and a
// hashed one differ only in what they pass as the sides: all of one side, or a partition of each.
package join

import (
	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle"
)

// Part says which of a join's records one reader gives.
type Part int

// The parts.
const (
	// Whole is all of them. The probe side must hold every record that can match the build side.
	Whole Part = iota
	// Probed is all but the remainder, so the probe side may be any piece of the whole.
	Probed
	// Remainder is only that, and needs the same probe side as Whole.
	Remainder
)

// Sides is the input of one reader.
type Sides struct {
	Build, Probe []shuffle.Segment
	BuildIsLeft  bool
	Part         Part
}

// alone says which records of one side a join gives by themselves.
type alone struct{ matched, unmatched bool }

func aloneOf(kind abi.JoinKind, isLeft bool) alone {
	return alone{
		matched:   isLeft && kind == abi.JoinSemi,
		unmatched: kind == abi.JoinFull || isLeft && (kind == abi.JoinLeft || kind == abi.JoinAnti),
	}
}

func (a alone) gives(matched bool) bool { return matched && a.matched || !matched && a.unmatched }

// NeedsRemainder reports whether a join can have a remainder.
func NeedsRemainder(kind abi.JoinKind, buildIsLeft bool) bool {
	return aloneOf(kind, buildIsLeft) != alone{}
}

// MayFilter reports whether a side's records that have no match may be dropped beforehand.
func MayFilter(kind abi.JoinKind, isLeft bool) bool { return !aloneOf(kind, isLeft).unmatched }

// rules say which records one reader gives.
type rules struct {
	pairs        bool
	probe, build alone
	buildIsLeft  bool
}

func rulesOf(kind abi.JoinKind, sides Sides) rules {
	r := rules{buildIsLeft: sides.BuildIsLeft}
	if sides.Part != Remainder {
		r.pairs = kind != abi.JoinSemi && kind != abi.JoinAnti
		r.probe = aloneOf(kind, !sides.BuildIsLeft)
	}
	if sides.Part != Probed {
		r.build = aloneOf(kind, sides.BuildIsLeft)
	}
	return r
}

func (r *rules) hasRemainder() bool { return r.build != alone{} }

func orderOf(key abi.Field) order.Order { return order.Order{ByValue: order.IsInferred(key)} }
