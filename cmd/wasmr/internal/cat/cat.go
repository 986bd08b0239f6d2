// Package cat prints the files that jobs write.
package cat

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"wasmr/abi"
	"wasmr/host/codec"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/storage"
)

const batchSize = 256 << 10

var binaryFormats = []string{abi.FormatMsgpack, abi.FormatSequenceFile, abi.FormatParquet}

// Options are the formats to read and to print. Empty ones are detected, and text.
type Options struct{ InputFormat, Format string }

// Printer prints files one after another.
type Printer struct {
	Options
	out     io.Writer
	records *output.Printer // made for the first record, and again when the columns change
	columns []abi.Field
	header  []byte // of the first CSV file
	batch   []byte
}

// New returns a Printer, or says what is wrong with the options.
func New(out io.Writer, options Options) (*Printer, error) {
	if options.InputFormat != "" && !slices.Contains(output.Formats, options.InputFormat) {
		return nil, fmt.Errorf("unknown --input-format %q: use one of %v", options.InputFormat, output.Formats)
	}
	_, err := output.NewPrinter(io.Discard, abi.Output{Format: options.Format})
	return &Printer{Options: options, out: out, batch: make([]byte, batchSize)}, err
}

// Print prints files in order.
func (p *Printer) Print(ctx context.Context, files []storage.File) error {
	for _, file := range files {
		if err := p.printFile(ctx, file); errors.As(err, new(*input.FileError)) || errors.As(err, new(*input.BadRecordError)) {
			return err
		} else if err != nil {
			return fmt.Errorf("%s: %w", input.NameOf(file), err)
		}
	}
	return nil
}

func (p *Printer) printFile(ctx context.Context, file storage.File) (err error) {
	stored, err := storage.Open(ctx, file)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stored.Close()) }()
	content := io.NopCloser(io.NewSectionReader(stored, 0, file.Size))
	if name := codec.ForPath(file.Path); name != "" && file.Size > 0 {
		if content, err = codec.NewReader(name, content); err != nil {
			return err
		}
	}
	defer func() { err = errors.Join(err, content.Close()) }()

	buffered := bufio.NewReaderSize(content, batchSize)
	head, err := buffered.Peek(5)
	if len(head) == 0 && err == io.EOF {
		return nil
	} else if err != nil && err != io.EOF {
		return err
	}
	format := p.InputFormat
	if format == "" {
		format = detect(head)
	}
	switch {
	case slices.Contains(binaryFormats, format):
		return p.printRecords(ctx, abi.Input{Format: format}, file)
	case p.Format != "" && p.Format != format:
		return errors.New("this is text, whose types are lost, so it prints only as it is: leave out --format")
	case format == abi.FormatCSV:
		if err := p.printHeader(buffered); err != nil {
			return err
		}
	}
	_, err = io.Copy(p.out, buffered)
	return err
}

// detect tells formats apart by their first bytes, since part files have no suffix.
func detect(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("SEQ\x06")):
		return abi.FormatSequenceFile
	case bytes.HasPrefix(head, []byte("PAR1\x15")):
		return abi.FormatParquet
	case head[0] == abi.PairByte: // no UTF-8 starts so
		return abi.FormatMsgpack
	}
	return abi.FormatText
}

// printHeader prints a file's first line, unless it repeats that of the file before.
func (p *Printer) printHeader(file *bufio.Reader) error {
	line, err := file.ReadBytes('\n')
	if err != nil && err != io.EOF || bytes.Equal(line, p.header) {
		return err
	}
	p.header = line
	_, err = p.out.Write(line)
	return err
}

func (p *Printer) printRecords(ctx context.Context, in abi.Input, file storage.File) error {
	in.Unsplit = true
	return input.Plan(ctx, in, []storage.File{file}, input.PlanOptions{}, func(split input.Split) (err error) {
		reader := input.NewReader(in, split.Pieces)
		defer func() { err = errors.Join(err, reader.Close()) }()
		var pairs []byte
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
			if in.Format == abi.FormatParquet {
				pairs, columns = appendRows(pairs[:0], p.batch[:n]), columnsOf(p.batch)
			} else {
				pairs = appendPairs(pairs[:0], p.batch[:n])
			}
			if err := p.useColumns(columns); err != nil {
				return err
			}
			if _, err := p.records.Write(pairs); err != nil {
				return err
			}
		}
	})
}

func (p *Printer) useColumns(columns []abi.Field) (err error) {
	if p.records != nil && reflect.DeepEqual(columns, p.columns) {
		return nil
	}
	shape := abi.Output{Format: p.Format}
	if p.columns = columns; columns != nil {
		shape.Key, shape.Value = abi.Field{Type: abi.TypeTuple, Fields: columns}, abi.Field{Type: abi.TypeNil}
	}
	p.records, err = output.NewPrinter(p.out, shape)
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
