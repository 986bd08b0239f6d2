package format

import (
	"errors"
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/host/format/convert"
	"wasmr/host/format/vector"
)

// rowBatches shows the records of a Decoder as batches, for conditions and partitions to work on.
// Its vectors point at the values where they lie in the records.
type rowBatches struct {
	decoder Decoder
	columns []abi.Field
	buffer  Buffer
	err     error // what followed the records in buffer
	next    int   // the index in buffer of the first record after the batch
	end     int   // and its offset
	base    int64
	offsets []uint32
	vectors []vector.Vector
	nulls   [][]byte
}

func batchRows(r *Reader, in abi.Input, src *Source) (*rowBatches, error) {
	const bufferSize = 64 << 10
	if len(in.Columns) == 0 {
		return nil, errors.New("the input declares no columns for its conditions to test")
	}
	columns := FileColumns(in, src)
	isByPosition := in.NoHeader || in.Format == abi.FormatRows
	for i, f := range columns {
		if isByPosition && !slices.Contains(convert.Names(in.Columns), f.Name) {
			return nil, fmt.Errorf("a condition tests column %q, which must be declared, since the file has no header", f.Name)
		}
		// A condition may be there to drop the rows with a null. An empty string is not one, unless it is optional.
		if f.Type != abi.TypeString && f.Type != abi.TypeBytes && isTested(in.Where, f.Name) {
			columns[i].Optional = true
		}
	}
	if len(columns) == 0 {
		columns = []abi.Field{{Type: abi.TypeNil}}
	}
	in.Columns, in.Where = columns, nil
	decoder, err := r.Rows(in, src)
	if err != nil {
		return nil, err
	}
	b := &rowBatches{decoder: decoder, columns: columns, buffer: Buffer{Data: make([]byte, bufferSize)}, nulls: make([][]byte, len(columns))}
	for range columns {
		b.vectors = append(b.vectors, vector.Vector{Entries: &vector.Entries{Kind: vector.Values}})
	}
	return b, nil
}

func isTested(where []abi.Condition, name string) bool {
	return slices.ContainsFunc(where, func(c abi.Condition) bool {
		return c.Column != "" && convert.FoldName(c.Column) == convert.FoldName(name) || isTested(c.Of, name)
	})
}

func (b *rowBatches) Columns() []abi.Field                      { return b.columns }
func (b *rowBatches) Vector(column int) (*vector.Vector, error) { return &b.vectors[column], nil }
func (b *rowBatches) Positions() (int64, []uint32)              { return b.base, b.offsets }

func (b *rowBatches) Next() (int, error) {
	for b.next == b.buffer.Records() {
		if err := b.refill(); err != nil {
			return 0, err
		}
	}
	b.base, b.offsets = b.buffer.run(b.next)
	b.offsets = b.offsets[:min(len(b.offsets), vector.MaxRows)]
	b.next += len(b.offsets)
	b.cutRecords(len(b.offsets))
	return len(b.offsets), nil
}

func (b *rowBatches) refill() error {
	err, data := b.err, b.buffer.Data
	b.err = nil
	switch {
	case err == ErrFull && b.buffer.N == 0:
		data = make([]byte, max(b.buffer.Need, 2*len(data)))
	case err != nil && err != ErrFull:
		return err
	}
	b.buffer.Reset(data)
	b.next, b.end = 0, 0
	b.err = b.decoder.Decode(&b.buffer)
	return nil
}

func (b *rowBatches) cutRecords(rows int) {
	data := b.buffer.Data
	for i := range b.vectors {
		v := &b.vectors[i]
		v.Data, v.Nulls = data, nil
		v.Starts, v.Ends = slices.Grow(v.Starts[:0], rows)[:rows], slices.Grow(v.Ends[:0], rows)[:rows]
	}
	at, headSize := b.end, len(abi.AppendArray(nil, len(b.vectors)))
	for row := range rows {
		at += headSize
		for i := range b.vectors {
			v := &b.vectors[i]
			if data[at] == abi.NilByte {
				if v.Nulls == nil {
					b.nulls[i] = append(b.nulls[i][:0], make([]byte, rows)...)
					v.Nulls = b.nulls[i]
				}
				v.Nulls[row] = 1
			}
			v.Starts[row] = uint32(at)
			at = abi.Skip(data, at)
			v.Ends[row] = uint32(at)
		}
	}
	b.end = at
}

// Progress is negative if the decoder does not say.
func (b *rowBatches) Progress() float64 {
	if d, ok := b.decoder.(interface{ Progress() float64 }); ok {
		return d.Progress()
	}
	return -1
}

func (b *rowBatches) Close() {
	if d, ok := b.decoder.(interface{ Close() }); ok {
		d.Close()
	}
}
