package parquet

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/table"
)

func init() {
	format.RegisterWriter(abi.FormatParquet, format.Writer{New: newEncoder, Described: true})
}

const (
	// Limits on plain bytes, before any encoding or compression. A row group is held in memory until it is complete.
	groupBytes = 16 << 20
	pageBytes  = 256 << 10
	pageLevels = 20_000 // so that the page index can tell apart the rows of narrow columns

	// createdBy has the form that Java's reader must be able to parse before it trusts statistics.
	createdBy = "wasmr version 2"
)

func newEncoder(out abi.Output, o format.WriteOptions) (*format.Encoder, error) {
	codec, isKnown := writtenCodecs[o.Codec]
	if !isKnown {
		return nil, fmt.Errorf("a Parquet file cannot be compressed with %q: use snappy, zstd, gzip, lz4 or none", o.Codec)
	}
	s, err := newShredder(table.New(out, false))
	if err != nil {
		return nil, err
	}
	return &format.Encoder{
		Encode: s.table.EachRow(s.appendRow),
		Wrap:   func(file io.Writer) (io.WriteCloser, error) { return newFileWriter(file, s, codec) },
		Suffix: ".parquet",
	}, nil
}

// fileWriter takes a shredder's entries. It writes pages of version 1, which every reader takes.
// Pages and row groups depend on the records alone, not on their batches.
type fileWriter struct {
	file    io.Writer
	offset  int64
	footer  meta.FileMetaData
	chunks  []chunkWriter
	scratch pageScratch

	rows      int64 // in the open row group
	groupSize int
	// The page index, which is written last. Until then, the footer has offsets from the start of these.
	columnIndexes []byte
	offsetIndexes []byte
}

func newFileWriter(file io.Writer, s *shredder, codec meta.CompressionCodec) (*fileWriter, error) {
	w := &fileWriter{file: file, footer: meta.FileMetaData{Version: 1, Schema: s.elements, CreatedBy: createdBy}}
	w.scratch.codec = codec
	var addLeaves func(nodes []*node, path []string)
	addLeaves = func(nodes []*node, path []string) {
		for _, n := range nodes {
			path := append(path[:len(path):len(path)], n.Name)
			addLeaves(n.children, path)
			if n.isLeaf() {
				w.chunks = append(w.chunks, chunkWriter{node: n, path: path})
				w.footer.ColumnOrders = append(w.footer.ColumnOrders, meta.ColumnOrder{Value: new(meta.TypeDefinedOrder)})
			}
		}
	}
	addLeaves(s.top, nil)
	return w, w.write([]byte(magic))
}

func (w *fileWriter) write(b []byte) error {
	w.offset += int64(len(b))
	_, err := w.file.Write(b)
	return err
}

func (w *fileWriter) Write(entries []byte) (int, error) {
	for rest := entries; len(rest) > 0; {
		e := entry(binary.LittleEndian.Uint64(rest))
		c := &w.chunks[e.leaf()]
		if e.repetition() == 0 {
			if e.leaf() == 0 {
				if w.groupSize >= groupBytes {
					if err := w.endGroup(); err != nil {
						return 0, err
					}
				}
				w.rows++
			}
			if len(c.values) >= pageBytes || len(c.definitions) >= pageLevels {
				if err := c.endPage(&w.scratch); err != nil {
					return 0, err
				}
			}
		}
		c.add(e, rest[entrySize:entrySize+e.size()])
		w.groupSize += 1 + e.size()
		rest = rest[entrySize+e.size():]
	}
	return len(entries), nil
}

func (w *fileWriter) endGroup() error {
	if w.rows == 0 {
		return nil
	}
	group := meta.RowGroup{NumRows: w.rows, FileOffset: w.offset, Ordinal: int16(len(w.footer.RowGroups))}
	for i := range w.chunks {
		c := &w.chunks[i]
		if err := c.endPage(&w.scratch); err != nil {
			return err
		}
		dictionary, err := c.dictionaryPage(&w.scratch)
		if err != nil {
			return err
		}
		stored := meta.ColumnChunk{MetaData: c.metadata(w.offset, len(dictionary), w.scratch.codec)}
		if err := w.addIndexes(c, &stored); err != nil {
			return err
		}
		for _, pages := range [][]byte{dictionary, c.pages} {
			if err := w.write(pages); err != nil {
				return err
			}
		}
		group.Columns = append(group.Columns, stored)
		group.TotalByteSize += stored.MetaData.TotalUncompressedSize
		c.reset()
	}
	group.TotalCompressedSize = w.offset - group.FileOffset
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += w.rows
	w.rows, w.groupSize = 0, 0
	return nil
}

func (w *fileWriter) addIndexes(c *chunkWriter, stored *meta.ColumnChunk) error {
	for i := range c.locations {
		c.locations[i].Offset += stored.MetaData.DataPageOffset
	}
	index, err := thrift.Marshal(compact, &meta.OffsetIndex{PageLocations: c.locations})
	stored.OffsetIndexOffset, stored.OffsetIndexLength = int64(len(w.offsetIndexes)), int32(len(index))
	w.offsetIndexes = append(w.offsetIndexes, index...)
	if err != nil || c.isUnbounded {
		return err
	}
	index, err = thrift.Marshal(compact, &c.index)
	stored.ColumnIndexOffset, stored.ColumnIndexLength = int64(len(w.columnIndexes)), int32(len(index))
	w.columnIndexes = append(w.columnIndexes, index...)
	return err
}

func (w *fileWriter) Close() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	for _, group := range w.footer.RowGroups {
		for i := range group.Columns {
			c := &group.Columns[i]
			c.OffsetIndexOffset += w.offset + int64(len(w.columnIndexes))
			if c.ColumnIndexLength > 0 {
				c.ColumnIndexOffset += w.offset
			}
		}
	}
	footer, err := thrift.Marshal(compact, &w.footer)
	if err != nil {
		return err
	}
	end := append(append(w.columnIndexes, w.offsetIndexes...), footer...)
	return w.write(append(binary.LittleEndian.AppendUint32(end, uint32(len(footer))), magic...))
}
