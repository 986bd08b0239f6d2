package vector

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"unsafe"
)

// A selection is the numbers of some rows of a batch, in rising order.

var counting = sync.OnceValue(func() []uint32 {
	rows := make([]uint32, MaxRows)
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
})

// AllRows returns the selection of all rows of a batch. It must not be changed.
func AllRows(count int) []uint32 { return counting()[:count] }

// eights has, for each choice among eight rows, the numbers of the chosen ones in pairs.
var eights = sync.OnceValue(func() *[256][4]uint64 {
	var table [256][4]uint64
	for choice := range table {
		for place, rest := 0, uint(choice); rest != 0; place, rest = place+1, rest&(rest-1) {
			table[choice][place/2] |= uint64(bits.TrailingZeros(rest)) << (32 * (place % 2))
		}
	}
	return &table
})

// Select returns the rows whose byte in mask is 1, in the memory of dst, which must have room for all.
func Select(dst []uint32, mask []byte) []uint32 {
	const gatherBits = 0x0102040810204080 // a product's top byte has the low bit of each byte
	dst = dst[:len(mask)]
	table, count, row := eights(), 0, 0
	for ; row+8 <= len(mask); row += 8 {
		choice := binary.LittleEndian.Uint64(mask[row:]) * gatherBits >> 56
		chosen, first := &table[choice], uint64(row)<<32|uint64(row)
		to := (*[4]uint64)(unsafe.Pointer((*[8]uint32)(dst[count:])))
		to[0], to[1], to[2], to[3] = chosen[0]+first, chosen[1]+first, chosen[2]+first, chosen[3]+first
		count += bits.OnesCount64(choice)
	}
	for ; row < len(mask); row++ {
		dst[count] = uint32(row)
		count += int(mask[row])
	}
	return dst[:count]
}

// isRun reports whether a selection has no gaps.
func isRun(rows []uint32) bool { return len(rows) > 0 && int(rows[len(rows)-1]-rows[0]) == len(rows)-1 }

// Lookup sets dst[i] to table[codes[i]].
func Lookup[T any](dst, table []T, codes []uint32) {
	dst = dst[:len(codes)]
	for i, code := range codes {
		dst[i] = table[code]
	}
}

// Pick copies the offsets of the selected rows to dst.
func Pick(dst, offsets, rows []uint32) {
	switch {
	case &offsets[0] == &counting()[0]:
		copy(dst, rows)
	case isRun(rows):
		copy(dst, offsets[rows[0]:])
	default:
		Lookup(dst, offsets, rows)
	}
}
