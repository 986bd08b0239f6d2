package vector

import (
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

// Select returns the rows whose byte in mask is 1, in the memory of dst, which must have room for all.
func Select(dst []uint32, mask []byte) []uint32 {
	dst = dst[:len(mask)]
	count := 0
	for row, chosen := range mask {
		dst[count] = uint32(row)
		count += int(chosen)
	}
	return dst[:count]
}

// SelectCoded is Select for a mask that has a byte for each entry of a vector with these codes. It checks no bounds,
// since each code has an entry.
func SelectCoded(dst []uint32, mask []byte, codes []uint32) []uint32 {
	first, chosen := unsafe.Pointer(unsafe.SliceData(dst[:len(codes)])), unsafe.SliceData(mask)
	count, row := 0, 0
	step := func(code uint32) {
		*(*uint32)(unsafe.Add(first, 4*count)) = uint32(row)
		count += int(unchecked(chosen, code))
		row++
	}
	for ; len(codes) >= 4; codes = codes[4:] {
		step(codes[0])
		step(codes[1])
		step(codes[2])
		step(codes[3])
	}
	for _, code := range codes {
		step(code)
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
