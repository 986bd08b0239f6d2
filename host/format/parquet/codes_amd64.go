package parquet

import "golang.org/x/sys/cpu"

// allBelow reports whether every code is below limit.
func allBelow(codes []uint32, limit uint32) bool {
	const step = 16
	whole := len(codes) / step * step
	if !cpu.X86.HasAVX2 || whole == 0 {
		return allBelowPortable(codes, limit)
	}
	return greatestAVX2(codes[:whole]) < limit && allBelowPortable(codes[whole:], limit)
}

// greatestAVX2 takes a multiple of 16 codes, and at least 16.
//
//go:noescape
func greatestAVX2(codes []uint32) uint32
