package avro

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/vector"
)

func init() {
	format.RegisterReader(abi.FormatAvro, format.Reader{Schema: schemaOf, Cut: cut, Batches: open, Packed: true})
}

func schemaOf(_ abi.Input, src *format.Source) ([]abi.Field, error) {
	h, err := readHeader(src.Stored, src.Length)
	if err != nil {
		return nil, err
	}
	return h.fields(), nil
}

func (h *header) fields() (fields []abi.Field) {
	for _, n := range h.columns {
		fields = append(fields, n.field)
	}
	return fields
}

// reader turns records into vectors. A batch lies within one block, whose offset is the position of all its rows.
type reader struct {
	blocks
	decoder
	piece    format.Piece
	stored   []abi.Field
	wanted   []*column // for each of stored; nil if the file lacks it
	inFile   []*column // for each of the file's columns; nil if it is not read
	position int64
	left     int64 // records in the block
	rows     int
	passed   []byte // scratch, for the values that are not read
}

type column struct {
	entries vector.Entries
	nulls   []byte
	vector  vector.Vector
}

func open(in abi.Input, src *format.Source) (_ format.BatchReader, err error) {
	r := &reader{piece: src.Piece}
	if src.Layout != nil {
		r.header, err = parseHeader(src.Layout)
	} else {
		r.header, err = readHeader(src.Stored, src.Length)
	}
	if err != nil {
		return nil, err
	}
	if src.Layout == nil { // a whole file, whose blocks follow its header
		r.offset = int64(len(r.header.stored))
	}
	const readSize = 1 << 20
	r.src = bufio.NewReaderSize(io.NewSectionReader(src.Stored, r.offset, src.Length-r.offset), int(min(src.Length, readSize)))
	fields := r.fields()
	declared, indexes, err := format.FindColumns(in, src, convert.Names(fields))
	if err != nil {
		return nil, err
	}
	r.wanted, r.inFile = make([]*column, len(declared)), make([]*column, len(fields))
	for i, index := range indexes {
		f := abi.Field{Type: abi.TypeNil, Optional: true}
		if index >= 0 {
			if r.inFile[index] == nil {
				r.inFile[index] = &column{entries: vector.Entries{Kind: kindOf(r.columns[index])}}
			}
			f, r.wanted[i] = fields[index], r.inFile[index]
		}
		f.Name = declared[i].Name
		r.stored = append(r.stored, f)
	}
	return r, nil
}

var zeros [vector.MaxRows]uint32

func (r *reader) Columns() []abi.Field         { return r.stored }
func (r *reader) Positions() (int64, []uint32) { return r.position, zeros[:r.rows] }
func (r *reader) Progress() float64            { return float64(r.offset) / float64(max(r.piece.Length, 1)) }

func (r *reader) Close() {
	if r.unpacker != nil {
		_ = r.unpacker.Close() // it only frees memory
	}
}

func (r *reader) Vector(i int) (*vector.Vector, error) {
	c := r.wanted[i]
	if c == nil {
		return vector.Null(), nil
	}
	c.vector = vector.Vector{Entries: &c.entries}
	if slices.Contains(c.nulls, 1) {
		c.vector.Nulls = c.nulls
	}
	return &c.vector, nil
}

func (r *reader) Next() (_ int, err error) {
	for r.left == 0 {
		if len(r.data) > 0 { // the last block had more than its records
			return 0, errCorrupt
		}
		r.position = r.piece.Base + r.offset
		if r.left, r.data, err = r.next(); err != nil {
			return 0, err
		}
	}
	for _, c := range r.inFile {
		if c != nil {
			c.entries.Reset(c.entries.Kind)
			c.nulls = c.nulls[:0]
		}
	}
	const batchBytes = 1 << 20
	before := len(r.data)
	for r.rows = 0; r.left > 0 && r.rows < vector.MaxRows && before-len(r.data) < batchBytes; r.rows++ {
		if err := r.readRecord(); err != nil {
			return 0, fmt.Errorf("in the block at offset %d: %w", r.position, err)
		}
		r.left--
	}
	return r.rows, nil
}

func (r *reader) readRecord() error {
	for i, n := range r.columns {
		switch c := r.inFile[i]; {
		case c == nil:
			r.passed = r.appendValue(r.passed[:0], n)
		case r.addEntry(&c.entries, n):
			c.nulls = append(c.nulls, 1)
		default:
			c.nulls = append(c.nulls, 0)
		}
	}
	return r.err
}
