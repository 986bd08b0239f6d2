package parquetpack

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/format"
)

// The library allocates whatever sizes a footer or a page header claims, so a few damaged bytes
// could cost gigabytes. What is here checks those claims first.

// Types in Thrift's compact protocol.
const (
	thriftTrue = 1 + iota
	thriftFalse
	thriftByte
	thriftI16
	thriftI32
	thriftI64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	thriftMap
	thriftStruct
)

const maxThriftDepth = 32

// walker passes over Thrift values. It sets bad if they need more bytes than there are.
type walker struct {
	data  []byte
	bad   bool
	visit func(depth int, id, value int64) // for each 32-bit field
}

func (w *walker) take(n uint64) (first byte) {
	if w.bad = w.bad || n > uint64(len(w.data)); !w.bad && n > 0 {
		first, w.data = w.data[0], w.data[n:]
	}
	return first
}

func (w *walker) count() uint64 {
	v, size := binary.Uvarint(w.data)
	w.bad = w.bad || size <= 0
	w.take(uint64(size))
	return v
}

func (w *walker) signed() int64 {
	v := w.count()
	return int64(v>>1) ^ -int64(v&1)
}

func (w *walker) value(kind byte, depth int) {
	switch w.bad = w.bad || depth > maxThriftDepth; kind {
	case thriftTrue, thriftFalse, thriftByte:
		w.take(1)
	case thriftI16, thriftI32, thriftI64:
		w.count()
	case thriftDouble:
		w.take(8)
	case thriftBinary:
		w.take(w.count())
	case thriftList, thriftSet:
		head := w.take(1)
		n := uint64(head >> 4)
		if n == 15 {
			n = w.count()
		}
		for ; n > 0 && !w.bad; n-- {
			w.value(head&15, depth+1)
		}
	case thriftStruct:
		w.fields(depth)
	default: // Parquet uses no maps
		w.bad = true
	}
}

func (w *walker) fields(depth int) {
	for id := int64(0); !w.bad; {
		head := w.take(1)
		if head == 0 {
			return
		}
		if id += int64(head >> 4); head>>4 == 0 {
			id = w.signed()
		}
		if kind := head & 15; kind == thriftI32 && w.visit != nil {
			w.visit(depth, id, w.signed())
		} else if kind != thriftTrue && kind != thriftFalse {
			w.value(kind, depth+1)
		}
	}
}

// readStruct walks a struct of unknown size within src[offset:end], and returns its size.
func readStruct(src io.ReaderAt, offset, end, guess int64, visit func(int, int64, int64)) (int64, error) {
	const most = 256 << 20
	for size := guess; ; size *= 8 {
		data := make([]byte, min(size, end-offset, most))
		if n, err := src.ReadAt(data, offset); n < len(data) {
			return 0, err
		}
		w := walker{data: data, visit: visit}
		if w.fields(0); !w.bad {
			return int64(len(data) - len(w.data)), nil
		}
		if size >= min(end-offset, most) {
			return 0, errCorrupt
		}
	}
}

// vetPages checks each page's header against what the footer says of the whole chunk.
func vetPages(src *File, chunk *format.ColumnMetaData) error {
	const tolerated = 16 << 20 // not every writer gets a chunk's uncompressed size right
	r := chunkRange(chunk)
	if !src.holds(r) {
		return errCorrupt
	}
	for offset, end := r.Offset, r.Offset+r.Length; offset < end; {
		var unpacked, stored, values uint64
		size, err := readStruct(src.file, offset, end, 256, func(depth int, id, value int64) {
			switch {
			case depth == 0 && id == 2:
				unpacked = uint64(value)
			case depth == 0 && id == 3:
				stored = uint64(value)
			case depth == 1 && id == 1:
				values = uint64(value)
			}
		})
		if err != nil {
			return err
		}
		// A dictionary may have values that no row uses, but each takes a bit at least.
		if offset += size; stored > uint64(end-offset) || unpacked > uint64(max(chunk.TotalUncompressedSize, tolerated)) ||
			values > max(uint64(chunk.NumValues), 8*unpacked) {
			return errCorrupt
		}
		offset += int64(stored)
	}
	return nil
}
