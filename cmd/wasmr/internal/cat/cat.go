// Package cat prints the files that jobs write.
package cat

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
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
	if options.InputFormat != "" && !slices.Contains(format.Writable(), options.InputFormat) {
		return nil, fmt.Errorf("unknown --input-format %q: use one of %s", options.InputFormat, strings.Join(format.Writable(), ", "))
	}
	if options.Format == abi.FormatSequenceFile || options.Format == abi.FormatParquet {
		return nil, fmt.Errorf("%s cannot be printed: give --format text, csv, jsonl or msgpack", options.Format)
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
	name := p.InputFormat
	if name == "" {
		name = detect(head)
	}
	switch {
	case slices.Contains(binaryFormats, name):
		return p.printRecords(ctx, abi.Input{Format: name}, file)
	case p.Format != "" && p.Format != name:
		return errors.New("this is text, whose types are lost, so it prints only as it is: leave out --format")
	case name == abi.FormatCSV:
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
