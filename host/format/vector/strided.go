package vector

import "unsafe"

// strided is one column of a cell batch: a number every stride bytes. Every supported machine is little-endian
// and takes unaligned numbers.
//
// Its loops run for every value of a table, and check no bounds. They rest on what a Vector promises, that each
// code has an entry, and on the caller for the room.
type strided struct {
	first  unsafe.Pointer
	stride int
}

func (s strided) set(i int, cell uint64) { *(*uint64)(unsafe.Add(s.first, i*s.stride)) = cell }

func unchecked[T any](first *T, i uint32) T {
	return *(*T)(unsafe.Add(unsafe.Pointer(first), uintptr(i)*unsafe.Sizeof(*first)))
}

// gather sets the cells to the numbers of a selection, which is not empty.
func (s strided) gather(numbers []uint64, rows []uint32) {
	_ = numbers[rows[len(rows)-1]]
	first, at := &numbers[0], 0
	for _, row := range rows {
		*(*uint64)(unsafe.Add(s.first, at)) = unchecked(first, row)
		at += s.stride
	}
}

// gatherCoded sets the cells to the entries of a selection, which is not empty. It takes less from the first,
// and step more from each that follows.
func (s strided) gatherCoded(entries []uint64, codes, rows []uint32, less, step uint64) {
	_ = codes[rows[len(rows)-1]]
	firstEntry, firstCode, at := &entries[0], &codes[0], 0
	for _, row := range rows {
		*(*uint64)(unsafe.Add(s.first, at)) = unchecked(firstEntry, unchecked(firstCode, row)) - less
		at += s.stride
		less += step
	}
}
