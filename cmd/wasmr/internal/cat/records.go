package cat

import (
	"cmp"
	"context"
	"errors"
	"io"
	"reflect"

	"golang.org/x/sync/errgroup"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/internal/storage"
)

func (p *Printer) printRecords(ctx context.Context, in abi.Input, file storage.File) error {
	in.Unsplit = true
	return input.Plan(ctx, in, []storage.File{file}, input.PlanOptions{}, func(split input.Split) error {
		reader := input.NewReader(in, split.Pieces)
		return errors.Join(p.printBatches(reader, in.Format), reader.Close())
	})
}

// printBatches prints each batch while it reads the next.
func (p *Printer) printBatches(reader *input.Reader, format string) (err error) {
	var printing errgroup.Group
	defer func() { err = cmp.Or(printing.Wait(), err) }()
	var pairs, printed []byte
	for {
		n, _, err := reader.Fill(p.batch)
		if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
			p.batch = make([]byte, small.Need)
			continue
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		var columns []abi.Field
		if format == abi.FormatParquet {
			pairs, columns = appendRows(pairs[:0], p.batch[:n]), columnsOf(p.batch)
		} else {
			pairs = appendPairs(pairs[:0], p.batch[:n])
		}
		if err := printing.Wait(); err != nil {
			return err
		}
		pairs, printed = printed, pairs
		printing.Go(func() error { return p.printPairs(printed, columns) })
	}
}

func (p *Printer) printPairs(pairs []byte, columns []abi.Field) (err error) {
	if p.records == nil || !reflect.DeepEqual(columns, p.columns) {
		shape := abi.Output{Format: p.Format}
		if p.columns = columns; columns != nil {
			shape.Key, shape.Value = abi.Field{Type: abi.TypeTuple, Fields: columns}, abi.Field{Type: abi.TypeNil}
		}
		if p.records, err = output.NewPrinter(p.out, shape); err != nil {
			return err
		}
	}
	_, err = p.records.Write(pairs)
	return err
}

// columnsOf names the columns of a Parquet row, which is a map.
func columnsOf(row []byte) (columns []abi.Field) {
	head, i := abi.ReadHead(row, 0)
	for range head.N {
		name, value := abi.ReadString(row, i)
		columns, i = append(columns, abi.Field{Name: string(name), Optional: true}), abi.Skip(row, value)
	}
	return columns
}

// appendRows turns Parquet rows into keys that are tuples of their columns.
func appendRows(pairs, batch []byte) []byte {
	for i := 0; i < len(batch); {
		var head abi.Head
		head, i = abi.ReadHead(batch, i)
		pairs = abi.AppendArray(pairs, int(head.N))
		for range head.N {
			value := abi.Skip(batch, i)
			i = abi.Skip(batch, value)
			pairs = append(pairs, batch[value:i]...)
		}
		pairs = append(pairs, abi.NilByte)
	}
	return pairs
}

// appendPairs turns a map batch into keys and values. A record that is no pair becomes a key.
func appendPairs(pairs, batch []byte) []byte {
	for start, end := 0, 0; start < len(batch); start = end {
		if end = abi.Skip(batch, start); batch[start] == abi.PairByte {
			pairs = append(pairs, batch[start+1:end]...)
		} else {
			pairs = append(append(pairs, batch[start:end]...), abi.NilByte)
		}
	}
	return pairs
}
