package parquet

import (
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

// pageHeader has the fields of the format's PageHeader that reading needs.
type pageHeader struct {
	Type         meta.PageType `thrift:"1,required"`
	UnpackedSize int32         `thrift:"2,required"`
	StoredSize   int32         `thrift:"3,required"`
	Checksum     int32         `thrift:"4,optional"` // 0 if there is none
	V1           struct {
		Values             int32         `thrift:"1,required"`
		Encoding           meta.Encoding `thrift:"2,required"`
		DefinitionEncoding meta.Encoding `thrift:"3,required"`
		RepetitionEncoding meta.Encoding `thrift:"4,required"`
	} `thrift:"5,optional"`
	Dictionary struct {
		Values int32 `thrift:"1,required"`
	} `thrift:"7,optional"`
	V2 struct {
		Values         int32             `thrift:"1,required"`
		Encoding       meta.Encoding     `thrift:"4,required"`
		DefinitionSize int32             `thrift:"5,required"`
		RepetitionSize int32             `thrift:"6,required"`
		IsPacked       thrift.Null[bool] `thrift:"7,optional"`
	} `thrift:"8,optional"`
}

// page is a page whose header has been read.
type page struct {
	pageHeader
	offset int64 // of its body
}

// values counts a data page's levels, and so its nulls too.
func (p *page) values() int {
	if p.Type == meta.DataPageV2 {
		return int(p.V2.Values)
	}
	return int(p.V1.Values)
}

// pageBuffers is the memory of a column chunk that is being decoded.
type pageBuffers struct {
	stored     []byte
	unpacked   []byte
	plain      []byte
	dictionary []byte
	entries    entryBuffer // of the dictionary
}

var pageBufferPool = sync.Pool{New: func() any { return new(pageBuffers) }}

// pages reads the headers of a column chunk's pages in order, and their bodies on demand.
type pages struct {
	section
	chunk      chunk
	valuesLeft int64 // after the current page
	nextHeader int64
	current    page
	dictionary page // its offset is 0 if there is none
}

func (p *pages) start(src io.ReaderAt, c chunk, readAhead int64) {
	*p = pages{chunk: c, valuesLeft: c.Values, nextHeader: c.Offset, section: section{src: src, end: c.Offset + c.Length, readAhead: readAhead, buf: p.buf[:0]}}
}

// turn moves to the next data page that has values, or returns io.EOF.
func (p *pages) turn() error {
	const tolerated = 16 << 20 // not every writer gets a chunk's unpacked size right
	for p.valuesLeft > 0 {
		var next page
		p.offset = p.nextHeader
		if err := p.readStruct(&next.pageHeader); err != nil {
			return err
		}
		next.offset = p.offset
		p.nextHeader = next.offset + int64(next.StoredSize)
		switch {
		case next.StoredSize < 0 || p.nextHeader > p.end:
			return errCorrupt
		case next.UnpackedSize < 0 || int64(next.UnpackedSize) > max(p.chunk.UnpackedSize, tolerated):
			return errCorrupt
		case next.UnpackedSize > maxPageSize:
			return errPageTooLarge
		case next.Type == meta.DictionaryPage:
			if p.dictionary.offset != 0 || next.Dictionary.Values < 0 {
				return errCorrupt
			}
			p.dictionary = next
		case next.Type != meta.DataPage && next.Type != meta.DataPageV2:
		case next.values() < 0 || int64(next.values()) > p.valuesLeft:
			return errCorrupt
		case next.values() > 0:
			p.current = next
			p.valuesLeft -= int64(next.values())
			return nil
		}
	}
	return io.EOF
}

// body returns a page's body, unpacked, in the memory of buf.
func (p *pages) body(of *page, buf []byte) ([]byte, error) {
	p.offset = of.offset
	stored, err := p.peek(int64(of.StoredSize))
	if err != nil {
		return nil, err
	}
	stored = stored[:of.StoredSize]
	if of.Checksum != 0 && crc32.ChecksumIEEE(stored) != uint32(of.Checksum) {
		return nil, fmt.Errorf("%w: a page does not match its checksum", errCorrupt)
	}
	isPacked, levels := p.chunk.Codec != meta.Uncompressed, 0
	if of.Type == meta.DataPageV2 { // whose levels are never packed
		levels = int(of.V2.RepetitionSize) + int(of.V2.DefinitionSize)
		if of.V2.RepetitionSize < 0 || of.V2.DefinitionSize < 0 || levels > int(min(of.StoredSize, of.UnpackedSize)) {
			return nil, errCorrupt
		}
		isPacked = isPacked && (of.V2.IsPacked.V || !of.V2.IsPacked.Valid)
	}
	if !isPacked {
		levels = len(stored)
		buf = resize(buf, len(stored))
	} else {
		buf = resize(buf, int(of.UnpackedSize))
	}
	copy(buf, stored[:levels])
	if levels == len(buf) {
		return buf, nil
	}
	return buf, unpack(p.chunk.Codec, buf[levels:], stored[levels:])
}
