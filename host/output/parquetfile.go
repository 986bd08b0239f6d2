package output

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
	"slices"

	"wasmr/internal/overcopy"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

const (
	parquetMagic = "PAR1"
	// Sizes before compression. A row group is held in memory until it is complete.
	rowGroupBytes = 16 << 20
	pageBytes     = 256 << 10
	longestBound  = 256 // of a column's minimum and maximum
)

// parquetWriter takes a shredder's entries, and writes plain values in pages of version 1, which
// every reader takes. The library's writer takes only boxed values, which costs several times as much.
// Pages and row groups depend on the records alone, not on their batches.
type parquetWriter struct {
	w       io.Writer
	codec   compress.Codec
	footer  meta.FileMetaData
	columns []parquetColumn
	offset  int64 // in the file
	rows    int64 // in the row group
	inGroup int   // bytes
	page    []byte
	scratch []byte
}

type parquetColumn struct {
	parquet.LeafColumn
	kind parquet.Kind

	// The open page.
	values               []byte // a bool takes a byte until the page is written
	repetitions, defined []byte

	// The open row group.
	pages           []byte
	count, nulls    int64
	unpacked        int64
	least, greatest bound
}

// bound is a value as statistics hold it. Ranks are in the order of their values, but may tie.
type bound struct {
	rank  uint64
	value []byte
}

func newParquetWriter(w io.Writer, schema *parquet.Schema, codec compress.Codec) (io.WriteCloser, error) {
	// The library gives a schema's stored form only by way of a file.
	var empty bytes.Buffer
	if err := parquet.NewGenericWriter[any](&empty, schema).Close(); err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(bytes.NewReader(empty.Bytes()), int64(empty.Len()))
	if err != nil {
		return nil, err
	}
	p := &parquetWriter{w: w, codec: codec, footer: *file.Metadata()}
	for _, path := range schema.Columns() {
		leaf, _ := schema.Lookup(path...)
		p.columns = append(p.columns, parquetColumn{LeafColumn: leaf, kind: leaf.Node.Type().Kind()})
	}
	return p, p.write([]byte(parquetMagic))
}

func (p *parquetWriter) write(b []byte) error {
	p.offset += int64(len(b))
	_, err := p.w.Write(b)
	return err
}

func (p *parquetWriter) Write(entries []byte) (int, error) {
	for rest := entries; len(rest) > 0; {
		e := leafEntry(binary.LittleEndian.Uint64(rest))
		c := &p.columns[e.leaf()]
		if e.repeated() == 0 && (e.leaf() == 0 && p.inGroup >= rowGroupBytes || len(c.values)+len(c.defined) >= pageBytes) {
			if err := p.endPageOrGroup(c); err != nil {
				return 0, err
			}
		}
		if e.startsRow() {
			p.rows++
		}
		if c.defined = append(c.defined, e.defined()); c.MaxRepetitionLevel > 0 {
			c.repetitions = append(c.repetitions, e.repeated())
		}
		if int(e.defined()) == c.MaxDefinitionLevel {
			c.add(rest[entrySize:], e.size())
		} else {
			c.nulls++
		}
		p.inGroup += 1 + e.size()
		rest = rest[entrySize+e.size():]
	}
	return len(entries), nil
}

func (p *parquetWriter) endPageOrGroup(c *parquetColumn) error {
	if c.ColumnIndex == 0 && p.inGroup >= rowGroupBytes {
		return p.endGroup()
	}
	return p.endPage(c)
}

// add takes the value that b starts with.
func (c *parquetColumn) add(b []byte, size int) {
	value := b[:size]
	var rank uint64
	switch c.kind {
	case parquet.Boolean:
		rank = uint64(b[0])
	case parquet.Int64:
		rank = binary.LittleEndian.Uint64(b) ^ 1<<63
	case parquet.Double:
		rank = binary.LittleEndian.Uint64(b)
		rank ^= uint64(int64(rank)>>63) | 1<<63
	default:
		c.values = binary.LittleEndian.AppendUint32(c.values, uint32(size))
		if len(b) < 8 {
			b = append(b[:size:size], 0, 0, 0, 0, 0, 0, 0, 0)
		}
		rank = binary.BigEndian.Uint64(b) &^ (math.MaxUint64 >> (8 * uint(size)))
	}
	c.values = overcopy.Append(c.values, value)
	if first := c.least.value == nil; first || rank <= c.least.rank || rank >= c.greatest.rank {
		if first || rank < c.least.rank || rank == c.least.rank && bytes.Compare(value, c.least.value) < 0 {
			c.least.set(rank, value)
		}
		if first || rank > c.greatest.rank || rank == c.greatest.rank && bytes.Compare(value, c.greatest.value) > 0 {
			c.greatest.set(rank, value)
		}
	}
}

func (b *bound) set(rank uint64, value []byte) {
	b.rank, b.value = rank, append(slices.Grow(b.value[:0], 1), value[:min(len(value), longestBound+1)]...)
}

// statistics has no bounds if they are long, or if there is a NaN, which would be one of them.
func (c *parquetColumn) statistics() meta.Statistics {
	for _, b := range [...][]byte{c.least.value, c.greatest.value} {
		if b == nil || len(b) > longestBound || c.kind == parquet.Double && math.IsNaN(math.Float64frombits(binary.LittleEndian.Uint64(b))) {
			return meta.Statistics{NullCount: c.nulls}
		}
	}
	return meta.Statistics{NullCount: c.nulls, MinValue: c.least.value, MaxValue: c.greatest.value}
}

func (p *parquetWriter) addLevels(levels []byte, most int) (err error) {
	if most > 0 {
		p.scratch, err = (&rle.Encoding{BitWidth: bits.Len(uint(most))}).EncodeLevels(p.scratch[:0], levels)
		p.page = append(binary.LittleEndian.AppendUint32(p.page, uint32(len(p.scratch))), p.scratch...)
	}
	return err
}

func packBools(bools []byte) []byte {
	for i, b := range bools {
		bools[i] = 0
		bools[i/8] |= b << (i % 8)
	}
	return bools[:(len(bools)+7)/8]
}

func (p *parquetWriter) endPage(c *parquetColumn) (err error) {
	if len(c.defined) == 0 {
		return nil
	}
	p.page = p.page[:0]
	if err := errors.Join(p.addLevels(c.repetitions, c.MaxRepetitionLevel), p.addLevels(c.defined, c.MaxDefinitionLevel)); err != nil {
		return err
	}
	if c.kind == parquet.Boolean {
		c.values = packBools(c.values)
	}
	p.page = append(p.page, c.values...)
	if p.scratch, err = p.codec.Encode(p.scratch[:0], p.page); err != nil {
		return err
	}
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &meta.PageHeader{
		Type: meta.DataPage, UncompressedPageSize: int32(len(p.page)), CompressedPageSize: int32(len(p.scratch)),
		CRC: int32(crc32.ChecksumIEEE(p.scratch)),
		DataPageHeader: thrift.New(meta.DataPageHeader{
			NumValues: int32(len(c.defined)), Encoding: meta.Plain, DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE,
			Statistics: meta.Statistics{NullCount: int64(len(c.defined) - bytes.Count(c.defined, []byte{byte(c.MaxDefinitionLevel)}))},
		}),
	})
	c.pages = append(append(c.pages, header...), p.scratch...)
	c.count, c.unpacked = c.count+int64(len(c.defined)), c.unpacked+int64(len(header)+len(p.page))
	c.values, c.repetitions, c.defined = c.values[:0], c.repetitions[:0], c.defined[:0]
	return err
}

func (p *parquetWriter) endGroup() error {
	if p.rows == 0 {
		return nil
	}
	group := meta.RowGroup{NumRows: p.rows, FileOffset: p.offset, Ordinal: int16(len(p.footer.RowGroups))}
	for i := range p.columns {
		c := &p.columns[i]
		if err := p.endPage(c); err != nil {
			return err
		}
		group.Columns = append(group.Columns, meta.ColumnChunk{MetaData: meta.ColumnMetaData{
			Type: meta.Type(c.kind), Encoding: []meta.Encoding{meta.Plain, meta.RLE}, PathInSchema: c.Path, Codec: p.codec.CompressionCodec(),
			NumValues: c.count, TotalUncompressedSize: c.unpacked, TotalCompressedSize: int64(len(c.pages)),
			DataPageOffset: p.offset, Statistics: c.statistics(),
		}})
		group.TotalByteSize += c.unpacked
		if err := p.write(c.pages); err != nil {
			return err
		}
		c.pages, c.count, c.nulls, c.unpacked, c.least, c.greatest = c.pages[:0], 0, 0, 0, bound{}, bound{}
	}
	group.TotalCompressedSize = p.offset - group.FileOffset
	p.footer.RowGroups, p.footer.NumRows = append(p.footer.RowGroups, group), p.footer.NumRows+p.rows
	p.rows, p.inGroup = 0, 0
	return nil
}

func (p *parquetWriter) Close() error {
	if err := p.endGroup(); err != nil {
		return err
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &p.footer)
	if err != nil {
		return err
	}
	return p.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), parquetMagic...))
}
