// Package formattest writes and reads files in memory, for the tests of formats.
package formattest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format"
)

// Must ends the test after an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Pack returns a value as MessagePack. An abi.Value inside it is taken as it is.
func Pack(value any) abi.Value {
	packed, err := msgpack.Marshal(value)
	if err != nil {
		panic(err)
	}
	return packed
}

// Write returns a file of rows, each of which is an array of the columns.
func Write(name, codec string, columns []abi.Field, rows []abi.Value) ([]byte, error) {
	writer, err := format.FindWriter(name)
	if err != nil {
		return nil, err
	}
	out := abi.Output{Format: name, Key: abi.Field{Type: abi.TypeTuple, Fields: columns}, Value: abi.Field{Type: abi.TypeNil}}
	encoder, err := writer.New(out, format.WriteOptions{Codec: codec})
	if err != nil {
		return nil, err
	}
	var records []byte
	for _, row := range rows {
		records = append(append(records, row...), abi.NilByte)
	}
	encoded, _, err := encoder.Encode(nil, records)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	w, err := encoder.Wrap(&file)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(encoded)
	err = errors.Join(err, w.Close())
	return file.Bytes(), err
}

// Options say how to read a file.
type Options struct {
	SplitSize  int64 // 0 leaves it whole
	Memory     int64
	BufferSize int
	Cells      bool
	Partition  []format.PartitionValue
}

// Result is what reading gave.
type Result struct {
	Rows          []string // as Show gives them, or "bad: " and the reason
	Positions     []int64
	BadTexts      []string
	Skipped       format.Skipped
	Pieces        int
	ColumnBatches int
	BytesNeeded   int
}

// Source returns a whole file.
func Source(file []byte) *format.Source {
	return &format.Source{Piece: format.Piece{Length: int64(len(file))}, Stored: bytes.NewReader(file), Stream: bytes.NewReader(file)}
}

// Read reads a file. A piece is read from a copy that has only the bytes that it says it needs.
func Read(file []byte, in abi.Input, o Options) (r Result, err error) {
	reader, err := format.FindReader(in.Format)
	if err != nil {
		return r, err
	}
	whole := Source(file)
	whole.Partition = o.Partition
	if o.SplitSize == 0 {
		err = r.readPiece(in, whole, o)
		return r, err
	}
	err = reader.Cut(in, whole, o.SplitSize, func(p format.Piece) error {
		stored := file[p.Offset:][:p.Length]
		if p.Needs != nil {
			sparse := make([]byte, p.Length)
			for _, need := range p.Needs {
				r.BytesNeeded += copy(sparse[need.Offset:], stored[need.Offset:][:need.Length])
			}
			stored = sparse
		}
		return r.readPiece(in, &format.Source{Piece: p, Stored: bytes.NewReader(stored), Partition: o.Partition}, o)
	})
	return r, err
}

func (r *Result) readPiece(in abi.Input, src *format.Source, o Options) error {
	src.Memory = o.Memory
	decoder, err := format.Open(in, src)
	if err != nil {
		return err
	}
	if closer, ok := decoder.(interface{ Close() }); ok {
		defer closer.Close()
	}
	r.Pieces++
	b := format.Buffer{Cells: o.Cells, Data: make([]byte, cmp.Or(o.BufferSize, 64<<10))}
	for {
		b.Reset(b.Data)
		err := decoder.Decode(&b)
		r.take(&b, len(in.Columns))
		bad, isBad := errors.AsType[*format.BadRecordError](err)
		switch {
		case isBad:
			r.Rows, r.Positions, r.BadTexts = append(r.Rows, "bad: "+bad.Reason), append(r.Positions, bad.Offset), append(r.BadTexts, string(bad.Text))
		case err == format.ErrFull && b.N == 0:
			b.Data = make([]byte, b.Need)
		case err == io.EOF:
			r.Skipped.Add(src.Skipped)
			return nil
		case err != format.ErrFull:
			return err
		}
	}
}

func (r *Result) take(b *format.Buffer, columns int) {
	batch := b.Data[:b.N]
	if head, _ := abi.ReadHead(batch, 0); columns > 0 && head.Kind == abi.KindMap {
		r.Rows = append(r.Rows, showCells(batch, columns)...)
		r.ColumnBatches++
		batch = nil
	}
	for len(batch) > 0 {
		end := abi.Skip(batch, 0)
		r.Rows, batch = append(r.Rows, Show(batch[:end])), batch[end:]
	}
	for i := range b.Records() {
		_, position := b.Position(i)
		r.Positions = append(r.Positions, position)
	}
}

// Show returns a value as text that does not depend on its encoding. Bools and floats show as their bits.
func Show(value []byte) string {
	head, i := abi.ReadHead(value, 0)
	switch head.Kind {
	case abi.KindNil:
		return "nil"
	case abi.KindBool, abi.KindInt, abi.KindUint, abi.KindFloat:
		return fmt.Sprint(int64(head.N))
	case abi.KindString:
		return fmt.Sprintf("%q", value[i:])
	case abi.KindExt:
		text, _, _ := logical.AppendText(nil, new(abi.Field), value, 0)
		return "<" + string(text) + ">"
	}
	var items []string
	for i < len(value) {
		end := abi.Skip(value, i)
		items, i = append(items, Show(value[i:end])), end
	}
	if head.Kind == abi.KindMap {
		return "{" + strings.Join(items, " ") + "}"
	}
	return "[" + strings.Join(items, " ") + "]"
}

// ShowFloat returns a float as Show does.
func ShowFloat(v float64) string { return fmt.Sprint(int64(math.Float64bits(v))) }

// ShowAll shows each value.
func ShowAll(values []abi.Value) (shown []string) {
	for _, value := range values {
		shown = append(shown, Show(value))
	}
	return shown
}

// Equal ends the test at the first row that differs.
func Equal(t testing.TB, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("row %d is\n%s, want\n%s", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
}
