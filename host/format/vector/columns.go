package vector

import (
	"encoding/binary"
	"unsafe"

	"wasmr/abi"
	"wasmr/internal/overcopy"
)

const (
	// LeastColumnRows is the size of the smallest column batch. Fewer rows cost less as records.
	LeastColumnRows = 16
	// Upper bounds on the bytes that are not the rows' own.
	batchOverhead  = 16
	vectorOverhead = 24
)

// AppendColumns appends a column batch, as package abi defines it, of as many of the given rows as
// dst has the capacity for. It returns how many that is, which is 0 if they would be too few.
func AppendColumns(dst []byte, vectors []*Vector, rows []uint32) (_ []byte, count int) {
	room := cap(dst) - len(dst)
	for len(rows) >= LeastColumnRows {
		size := batchOverhead
		for _, v := range vectors {
			size += vectorOverhead + v.columnSize(rows)
		}
		if size > room {
			rows = rows[:len(rows)*room/size*15/16]
			continue
		}
		dst = abi.AppendInt(abi.AppendMap(dst, 1), int64(len(rows)))
		dst = abi.AppendArray(dst, len(vectors))
		for _, v := range vectors {
			dst = v.appendColumn(dst, rows)
		}
		return dst, len(rows)
	}
	return dst, 0
}

// encoding returns the vector's encoding in a batch of that many rows.
func (v *Vector) encoding(rows int) byte {
	switch {
	case v.IsFixed():
		return abi.VectorFixed
	case v.Kind == Values:
		return abi.VectorValues
	case v.Dictionary != 0 && v.Codes != nil && v.Len() <= rows/4 && len(v.Data) <= 8*rows:
		return abi.VectorDictionary // which is sent with every batch, and so must be small
	}
	return abi.VectorStrings
}

// columnSize returns an upper bound on the bytes in the vector's bins.
func (v *Vector) columnSize(rows []uint32) (size int) {
	if v.Nulls != nil {
		size = len(rows)
	}
	switch v.encoding(len(rows)) {
	case abi.VectorFixed:
		return size + 8*len(rows)
	case abi.VectorDictionary:
		return size + 4*len(rows) + 4*v.Len() + len(v.Data)
	}
	for _, row := range rows {
		if !v.IsNull(row) {
			size += len(v.Bytes(v.Code(row)))
		}
	}
	return size + 4*len(rows)
}

func (v *Vector) appendColumn(dst []byte, rows []uint32) []byte {
	encoding := v.encoding(len(rows))
	parts := [...]int{abi.VectorValues: 1, abi.VectorFixed: 1, abi.VectorStrings: 2, abi.VectorDictionary: 3}
	dst = append(abi.AppendArray(dst, 2+parts[encoding]), encoding)
	if v.Nulls == nil {
		dst = append(dst, abi.NilByte)
	} else {
		var nulls []byte
		dst, nulls = appendBin[byte](dst, len(rows))
		Gather(nulls, v.Nulls, rows)
	}
	switch encoding {
	case abi.VectorFixed:
		var numbers []uint64
		dst, numbers = appendBin[uint64](dst, len(rows))
		if v.Codes == nil {
			Gather(numbers, v.Fixed, rows)
		} else {
			gatherCoded(numbers, v.Fixed, v.Codes, rows)
		}
		return dst
	case abi.VectorDictionary:
		var codes []uint32
		dst, codes = appendBin[uint32](dst, len(rows))
		Gather(codes, v.Codes, rows)
		entries := Vector{Entries: v.Entries}
		return entries.appendStrings(dst, AllRows(v.Len()))
	case abi.VectorStrings:
		return v.appendStrings(dst, rows)
	}
	dst = append(dst, bin32Byte, 0, 0, 0, 0)
	start := len(dst)
	for _, row := range rows {
		dst = v.AppendRow(dst, row)
	}
	return endBin(dst, start)
}

func (v *Vector) appendStrings(dst []byte, rows []uint32) []byte {
	dst, ends := appendBin[uint32](dst, len(rows))
	dst = append(dst, bin32Byte, 0, 0, 0, 0)
	start := len(dst)
	for i, row := range rows {
		if !v.IsNull(row) {
			dst = overcopy.Append(dst, v.Bytes(v.Code(row)))
		}
		ends[i] = uint32(len(dst) - start)
	}
	return endBin(dst, start)
}

// endBin sets the size of the bin whose bytes are dst[start:].
func endBin(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

// appendBin appends a bin of count numbers, within the capacity of dst, and returns them to be set.
// Every supported machine is little-endian and takes unaligned numbers.
func appendBin[T byte | uint32 | uint64](dst []byte, count int) ([]byte, []T) {
	size := count * int(unsafe.Sizeof(T(0)))
	dst = binary.BigEndian.AppendUint32(append(dst, bin32Byte), uint32(size))
	body := dst[len(dst) : len(dst)+size]
	return dst[:len(dst)+size], unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(body))), count)
}
