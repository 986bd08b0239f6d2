// Package parquet reads and writes Parquet files.
//
// The library parquet-go gives the format's structures, their Thrift encoding and the packing of
// bits. Pages are decoded here, straight into vectors and only when a row of theirs is wanted.
package parquet

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
)

var (
	errCorrupt   = errors.New("the Parquet file is corrupt")
	errEncrypted = errors.New("the Parquet file is encrypted, and wasmr cannot decrypt it")
)

// The ids of the fields that are found without decoding their structs.
const (
	fileSchemaID     = 2
	fileRowsID       = 3
	fileRowGroupsID  = 4
	groupColumnsID   = 1
	groupRowsID      = 3
	chunkMetadataID  = 3
	metadataStoredID = 7
)

// footer reads a file's footer from start to end, and holds one row group of it at a time.
type footer struct {
	section
	columns    []*node
	dataEnd    int64 // where the footer starts
	rowsLeft   int64 // that the file claims, less those of the row groups that were read
	groupsLeft uint64
}

// openFooter reads as far as the first row group.
func openFooter(src io.ReaderAt, size int64) (*footer, error) {
	f := &footer{section: section{src: src, end: size, readAhead: 256 << 10}}
	if err := f.findStart(); err != nil {
		return nil, err
	}
	var elements []meta.SchemaElement
	for id := int64(0); id != fileRowGroupsID; {
		var count uint64
		last := id
		_, err := f.walk(func(w *walker) {
			var kind byte
			id, kind = w.field(last)
			switch id {
			case fileSchemaID, fileRowGroupsID:
				var item byte
				count, item = w.list()
				w.bad = w.bad || kind != thriftList || item != thriftStruct && count > 0
			case fileRowsID:
				f.rowsLeft = w.signed()
				w.bad = w.bad || kind != thriftI64
			default:
				w.skipField(kind, 0)
			}
		})
		for ; id == fileSchemaID && count > 0 && err == nil; count-- {
			elements = append(elements, meta.SchemaElement{})
			err = f.readStruct(&elements[len(elements)-1])
		}
		if err != nil {
			return nil, err
		}
		f.groupsLeft = count
	}
	var err error
	f.columns, err = parseSchema(elements)
	return f, err
}

// findStart reads the end of the file, which often brings the whole footer with it.
func (f *footer) findStart() error {
	const trailer = 4 + int64(len(magic))
	size := f.end
	f.offset = max(0, size-64<<10)
	tail, err := f.peek(size - f.offset)
	if err != nil {
		return err
	}
	if size >= trailer+int64(len(magic)) {
		tail = tail[int64(len(tail))-trailer:]
		switch string(tail[4:]) {
		case encryptedMagic:
			return errEncrypted
		case magic:
			f.end = size - trailer
			f.dataEnd = f.end - int64(binary.LittleEndian.Uint32(tail))
			f.offset = f.dataEnd
			return nil
		}
	}
	f.offset, f.readAhead = 0, 0
	head, err := f.peek(min(size, int64(len(magic))))
	switch {
	case err != nil:
		return err
	case len(head) >= len(magic) && string(head[:len(magic)]) == magic:
		return errors.New("the Parquet file is cut short")
	}
	return errors.New("this is not a Parquet file (see --input-format)")
}

// storedGroup is a row group in the footer's buffer.
type storedGroup struct {
	rows   int64
	size   int64    // stored bytes
	chunks [][]byte // a columnChunk for each leaf, not yet decoded
}

// nextGroup reads the next row group into g, or returns io.EOF.
func (f *footer) nextGroup(g *storedGroup) error {
	if f.groupsLeft == 0 {
		if f.rowsLeft > 0 {
			return errCorrupt
		}
		return io.EOF
	}
	_, err := f.walk(func(w *walker) {
		*g = storedGroup{rows: -1, chunks: g.chunks[:0]}
		for id, kind := w.field(0); kind != 0 && !w.bad; id, kind = w.field(id) {
			switch id {
			case groupColumnsID:
				for count, _ := w.list(); count > 0 && !w.bad; count-- {
					g.addChunk(w.structBytes())
				}
			case groupRowsID:
				g.rows = w.signed()
			default:
				w.skipField(kind, 0)
			}
		}
	})
	if err == nil && g.rows < 0 {
		return errCorrupt
	}
	f.groupsLeft--
	f.rowsLeft -= g.rows
	return err
}

func (g *storedGroup) addChunk(chunk []byte) {
	g.chunks = append(g.chunks, chunk)
	w := walker{data: chunk}
	if w.seek(chunkMetadataID) && w.seek(metadataStoredID) {
		g.size += w.signed()
	}
}

// columnChunk has the fields of the format's ColumnChunk that reading needs. The library's own type
// cannot tell a count of no nulls from no count.
type columnChunk struct {
	FilePath string `thrift:"1,optional"`
	Metadata struct {
		Type             meta.Type             `thrift:"1,required"`
		Codec            meta.CompressionCodec `thrift:"4,required"`
		Values           int64                 `thrift:"5,required"`
		UnpackedSize     int64                 `thrift:"6,required"`
		StoredSize       int64                 `thrift:"7,required"`
		DataOffset       int64                 `thrift:"9,required"`
		DictionaryOffset int64                 `thrift:"11,optional"`
		Statistics       struct {
			Nulls thrift.Null[int64]  `thrift:"3,optional"`
			Max   thrift.Null[[]byte] `thrift:"5,optional"`
			Min   thrift.Null[[]byte] `thrift:"6,optional"`
		} `thrift:"12,optional"`
	} `thrift:"3,optional"`
	OffsetIndexOffset int64                 `thrift:"4,optional"`
	ColumnIndexOffset int64                 `thrift:"6,optional"`
	Encryption        thrift.Null[struct{}] `thrift:"8,optional"`
}

// start returns the offset of the chunk's first page.
func (c *columnChunk) start() int64 {
	m := &c.Metadata
	if m.DictionaryOffset > 0 && (m.DictionaryOffset < m.DataOffset || m.DataOffset == 0) {
		return m.DictionaryOffset
	}
	return m.DataOffset
}
