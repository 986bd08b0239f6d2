// Package parquetpack reads the rows of a Parquet file as MessagePack, and cuts it by row group.
package parquetpack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"wasmr/internal/storage"
)

const magic = "PAR1"

var errCorrupt = errors.New("the Parquet file is corrupt")

// guard turns a panic into an error, because the library trusts some of what a file says.
func guard(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", errCorrupt, cause)
	}
}

// File is an open file, or part of one.
type File struct {
	file   *parquet.File
	fields []*node
}

// Open reads a file's footer.
func Open(src io.ReaderAt, size int64) (_ *File, err error) {
	defer guard(&err)
	var ends [12]byte // the magic; the footer's size and the magic
	if size >= 12 {
		if _, err := src.ReadAt(ends[:4], 0); err != nil {
			return nil, err
		}
		if _, err := src.ReadAt(ends[4:], size-8); err != nil {
			return nil, err
		}
	}
	switch {
	case string(ends[:4]) == "PARE":
		return nil, errors.New("the Parquet file is encrypted")
	case string(ends[:4]) != magic:
		return nil, errors.New("this is not a Parquet file (see --input-format)")
	case string(ends[8:]) != magic:
		return nil, errors.New("the Parquet file is cut short")
	}
	footer := int64(binary.LittleEndian.Uint32(ends[4:]))
	if footer > size-12 {
		return nil, errCorrupt
	}
	if _, err := readStruct(src, size-8-footer, size-8, footer, nil); err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(src, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
		parquet.SkipMagicBytes(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errCorrupt, err)
	}
	f, rows := &File{file: file}, int64(0)
	for _, g := range file.RowGroups() {
		rows += g.NumRows()
	}
	if rows < file.NumRows() {
		return nil, errCorrupt
	}
	for _, c := range file.Root().Columns() {
		f.fields = append(f.fields, newNode(c, 0, 0))
	}
	return f, nil
}

// Names returns the names of the top-level columns.
func (f *File) Names() (names []string) {
	for _, n := range f.fields {
		names = append(names, n.name)
	}
	return names
}

// Part is some adjacent row groups.
type Part struct {
	storage.Range
	FirstRow int64
	Needs    []storage.Range // the wanted columns, as offsets from the part's start
	Footer   []byte          // for OpenPart
}

// Parts groups the file's row groups into parts that store about size bytes.
func (f *File) Parts(size int64, wanted []Column) (parts []Part, err error) {
	defer guard(&err)
	var leaves []int
	for _, c := range wanted {
		if c.Index >= 0 {
			for _, l := range f.fields[c.Index].leaves {
				leaves = append(leaves, l.index)
			}
		}
	}
	leaves = slices.Compact(slices.Sorted(slices.Values(leaves)))
	var row int64
	for groups := f.file.Metadata().RowGroups; len(groups) > 0; {
		count, rows := 0, int64(0)
		for weight := int64(0); count < len(groups) && (count == 0 || weight+storedSize(&groups[count]) <= size); count++ {
			weight += storedSize(&groups[count])
			rows += groups[count].NumRows
		}
		if rows != 0 {
			part, err := f.part(groups[:count], leaves)
			if err != nil {
				return nil, err
			}
			part.FirstRow = row
			parts = append(parts, part)
		}
		groups, row = groups[count:], row+rows
	}
	return parts, nil
}

func storedSize(g *format.RowGroup) (size int64) {
	for i := range g.Columns {
		size += g.Columns[i].MetaData.TotalCompressedSize
	}
	return size
}

func chunkRange(m *format.ColumnMetaData) storage.Range {
	if m.DictionaryPageOffset != 0 {
		return storage.Range{Offset: m.DictionaryPageOffset, Length: m.TotalCompressedSize}
	}
	return storage.Range{Offset: m.DataPageOffset, Length: m.TotalCompressedSize}
}

func (f *File) holds(r storage.Range) bool {
	return r.Offset >= 0 && r.Length >= 0 && r.Length <= f.file.Size()-r.Offset
}

// part describes the groups as if they were a file of their own.
func (f *File) part(groups []format.RowGroup, leaves []int) (part Part, err error) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g format.RowGroup) bool { return g.NumRows == 0 })
	start, end := f.file.Size(), int64(0)
	for _, g := range groups {
		for i := range g.Columns {
			r := chunkRange(&g.Columns[i].MetaData)
			if !f.holds(r) {
				return part, errCorrupt
			}
			start, end = min(start, r.Offset), max(end, r.Offset+r.Length)
		}
	}
	part.Range = storage.Range{Offset: start, Length: max(0, end-start)}
	whole := f.file.Metadata()
	own := format.FileMetaData{Version: whole.Version, Schema: whole.Schema}
	shift := int64(len(magic)) - start
	for _, g := range groups {
		for _, leaf := range leaves {
			r := chunkRange(&g.Columns[leaf].MetaData)
			r.Offset -= start
			if last := len(part.Needs) - 1; last >= 0 && part.Needs[last].Offset+part.Needs[last].Length == r.Offset {
				part.Needs[last].Length += r.Length
			} else {
				part.Needs = append(part.Needs, r)
			}
		}
		chunks := make([]format.ColumnChunk, len(g.Columns))
		for i, c := range g.Columns {
			m := c.MetaData
			chunks[i].MetaData = format.ColumnMetaData{
				Type: m.Type, Encoding: m.Encoding, PathInSchema: m.PathInSchema, Codec: m.Codec, NumValues: m.NumValues,
				TotalCompressedSize: m.TotalCompressedSize, TotalUncompressedSize: m.TotalUncompressedSize,
				DataPageOffset: chunkRange(&m).Offset + shift,
			}
		}
		own.RowGroups = append(own.RowGroups, format.RowGroup{Columns: chunks, NumRows: g.NumRows, Ordinal: int16(len(own.RowGroups))})
		own.NumRows += g.NumRows
	}
	part.Footer, err = thrift.Marshal(new(thrift.CompactProtocol), &own)
	return part, err
}

// OpenPart opens the size bytes of a part, wherever they now are.
func OpenPart(src io.ReaderAt, size int64, footer []byte) (*File, error) {
	tail := append(binary.LittleEndian.AppendUint32(bytes.Clone(footer), uint32(len(footer))), magic...)
	return Open(joined{
		io.NewSectionReader(bytes.NewReader([]byte(magic)), 0, int64(len(magic))),
		io.NewSectionReader(src, 0, size),
		io.NewSectionReader(bytes.NewReader(tail), 0, int64(len(tail))),
	}, int64(len(magic)+len(tail))+size)
}

// joined is sections end to end. No read of a sound file crosses from one to the next.
type joined []*io.SectionReader

func (j joined) ReadAt(p []byte, offset int64) (int, error) {
	for _, s := range j {
		if offset < s.Size() {
			return s.ReadAt(p, offset)
		}
		offset -= s.Size()
	}
	return 0, io.EOF
}
