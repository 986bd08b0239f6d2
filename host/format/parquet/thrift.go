package parquet

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// The library's decoder allocates whatever sizes the bytes claim, so a few damaged ones could cost
// gigabytes, and it decodes only whole structs, of which a footer is one. What is here finds where
// each value ends. That proves its claims, and lets a footer be decoded one small part at a time.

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

const (
	maxThriftDepth = 32
	maxThriftSize  = 256 << 20 // of one value that is held whole
)

var compact = new(thrift.CompactProtocol)

// walker passes over Thrift values. It sets bad if they need more bytes than there are.
type walker struct {
	data []byte
	bad  bool
}

// take passes over n bytes, and returns the first.
func (w *walker) take(n uint64) (first byte) {
	if n > uint64(len(w.data)) {
		w.bad = true
	}
	if !w.bad && n > 0 {
		first, w.data = w.data[0], w.data[n:]
	}
	return first
}

func (w *walker) unsigned() uint64 {
	v, size := binary.Uvarint(w.data)
	if size <= 0 {
		w.bad = true
		return 0
	}
	w.data = w.data[size:]
	return v
}

func (w *walker) signed() int64 {
	v := w.unsigned()
	return int64(v>>1) ^ -int64(v&1)
}

// list reads the head of a list.
func (w *walker) list() (count uint64, kind byte) {
	head := w.take(1)
	count = uint64(head >> 4)
	if count == 15 {
		count = w.unsigned()
	}
	return count, head & 15
}

// field reads the head of the field after the one with the given id. At a struct's end, kind is 0.
func (w *walker) field(last int64) (id int64, kind byte) {
	head := w.take(1)
	if head != 0 && head>>4 == 0 {
		return w.signed(), head & 15
	}
	return last + int64(head>>4), head & 15
}

// skipField passes over a field's value, which for a bool is in its head.
func (w *walker) skipField(kind byte, depth int) {
	if kind != thriftTrue && kind != thriftFalse {
		w.skip(kind, depth)
	}
}

func (w *walker) skip(kind byte, depth int) {
	if depth > maxThriftDepth {
		w.bad = true
	}
	switch kind {
	case thriftTrue, thriftFalse, thriftByte:
		w.take(1)
	case thriftI16, thriftI32, thriftI64:
		w.unsigned()
	case thriftDouble:
		w.take(8)
	case thriftBinary:
		w.take(w.unsigned())
	case thriftList, thriftSet:
		count, item := w.list()
		for ; count > 0 && !w.bad; count-- {
			w.skip(item, depth+1)
		}
	case thriftStruct:
		for id, kind := w.field(0); kind != 0 && !w.bad; id, kind = w.field(id) {
			w.skipField(kind, depth+1)
		}
	default: // Parquet uses no maps
		w.bad = true
	}
}

// structBytes passes over a struct, and returns it.
func (w *walker) structBytes() []byte {
	start := w.data
	w.skip(thriftStruct, 0)
	return start[:len(start)-len(w.data)]
}

// seek moves to the value of a struct's field, and reports whether it has one.
func (w *walker) seek(wanted int64) bool {
	for id, kind := w.field(0); kind != 0 && !w.bad; id, kind = w.field(id) {
		if id == wanted {
			return true
		}
		w.skipField(kind, 0)
	}
	return false
}

// decodeStruct decodes the struct that data starts with.
func decodeStruct(data []byte, into any) error {
	w := walker{data: data}
	whole := w.structBytes()
	if w.bad || thrift.Unmarshal(compact, whole, into) != nil {
		return errCorrupt
	}
	return nil
}

// padding is how many bytes past the end of its data a decoder may load.
const padding = 64

// resize returns size bytes of no particular content, with padding after them, in b if they fit.
func resize(b []byte, size int) []byte {
	if cap(b) < size+padding {
		return make([]byte, size, size+size/8+padding)
	}
	return b[:size]
}

// section reads a part of a file through a buffer, so that small reads near each other cost one request.
type section struct {
	src       io.ReaderAt
	offset    int64 // of the next byte to read
	end       int64
	readAhead int64
	buf       []byte
	bufOffset int64
}

// peek returns at least the next size bytes, which last until it is called again.
func (s *section) peek(size int64) ([]byte, error) {
	if size < 0 || s.offset < 0 || size > s.end-s.offset {
		return nil, errCorrupt
	}
	var have []byte
	if at := s.offset - s.bufOffset; at >= 0 && at <= int64(len(s.buf)) {
		have = s.buf[at:]
	}
	if int64(len(have)) >= size {
		return have, nil
	}
	s.buf = resize(s.buf, int(min(max(size, s.readAhead), s.end-s.offset)))
	s.bufOffset = s.offset
	kept := copy(s.buf, have)
	n, err := s.src.ReadAt(s.buf[kept:], s.offset+int64(kept))
	if kept+n < len(s.buf) {
		s.buf = s.buf[:0]
		if err == io.EOF {
			err = errCorrupt
		}
		return nil, err
	}
	return s.buf, nil
}

// walk passes over the bytes that visit takes, and returns them. It calls visit again, with more,
// for as long as there are too few.
func (s *section) walk(visit func(w *walker)) ([]byte, error) {
	most := min(s.end-s.offset, maxThriftSize)
	for size := min(most, 64); ; {
		data, err := s.peek(size)
		if err != nil {
			return nil, err
		}
		w := walker{data: data}
		visit(&w)
		if !w.bad {
			data = data[:len(data)-len(w.data)]
			s.offset += int64(len(data))
			return data, nil
		}
		if int64(len(data)) >= most {
			return nil, errCorrupt
		}
		size = min(most, 4*int64(len(data)))
	}
}

// readStruct decodes the next struct.
func (s *section) readStruct(into any) error {
	data, err := s.walk(func(w *walker) { w.skip(thriftStruct, 0) })
	if err == nil && thrift.Unmarshal(compact, data, into) != nil {
		return errCorrupt
	}
	return err
}
