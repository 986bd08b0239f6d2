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

// gatherCoded sets the cells to the entries of a selection, which is not empty.
func (s strided) gatherCoded(entries []uint64, codes, rows []uint32) {
	_ = codes[rows[len(rows)-1]]
	firstEntry, firstCode, at, stride := &entries[0], &codes[0], s.first, s.stride
	for ; len(rows) > 4; rows, at = rows[4:], unsafe.Add(at, 4*stride) {
		*(*uint64)(at) = unchecked(firstEntry, unchecked(firstCode, rows[0]))
		*(*uint64)(unsafe.Add(at, stride)) = unchecked(firstEntry, unchecked(firstCode, rows[1]))
		*(*uint64)(unsafe.Add(at, 2*stride)) = unchecked(firstEntry, unchecked(firstCode, rows[2]))
		*(*uint64)(unsafe.Add(at, 3*stride)) = unchecked(firstEntry, unchecked(firstCode, rows[3]))
	}
	for i, row := range rows {
		*(*uint64)(unsafe.Add(at, i*stride)) = unchecked(firstEntry, unchecked(firstCode, row))
	}
}

// gatherSpans is gatherCoded for cells that point somewhere. They are given as they would be in the batch's first
// row, and the first of these rows is offset bytes after that.
func (s strided) gatherSpans(spans []uint64, codes, rows []uint32, offset int) {
	_ = codes[rows[len(rows)-1]]
	firstSpan, firstCode, at := &spans[0], &codes[0], 0
	for _, row := range rows {
		*(*uint64)(unsafe.Add(s.first, at)) = unchecked(firstSpan, unchecked(firstCode, row)) - uint64(offset+at)
		at += s.stride
	}
}
