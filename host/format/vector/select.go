package vector

import "sync"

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

// isRun reports whether a selection has no gaps.
func isRun(rows []uint32) bool { return len(rows) > 0 && int(rows[len(rows)-1]-rows[0]) == len(rows)-1 }

// Lookup sets dst[i] to table[codes[i]].
func Lookup[T any](dst, table []T, codes []uint32) {
	dst = dst[:len(codes)]
	for i, code := range codes {
		dst[i] = table[code]
	}
}

// Gather copies the selected rows of src to dst.
func Gather[T any](dst, src []T, rows []uint32) {
	if isRun(rows) {
		copy(dst, src[rows[0]:])
		return
	}
	Lookup(dst, src, rows)
}

// gatherCoded copies the entries of the selected rows to dst.
func gatherCoded(dst, entries []uint64, codes, rows []uint32) {
	if isRun(rows) {
		Lookup(dst, entries, codes[rows[0]:][:len(rows)])
		return
	}
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = entries[codes[row]]
	}
}
