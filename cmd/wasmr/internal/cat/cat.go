// Package cat prints files of any format that jobs read or write.
package cat

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/internal/storage"
)

// Options are the user's choices.
type Options struct {
	InputFormat string // detected, if it is empty
	Format      string // if it is empty, text prints as it is, and all else as text
	RawCells    bool
}

// Printer prints files one after another.
type Printer struct {
	Options
	out     io.Writer
	lines   lineWriter // out, for files that are printed as they are
	header  []byte     // the last that was printed for CSV
	guarded atomic.Int64
}

// New returns a Printer, or says what is wrong with the options.
func New(out io.Writer, options Options) (*Printer, error) {
	readable := append(format.Writable(), abi.FormatTSV)
	if options.InputFormat != "" && !slices.Contains(readable, options.InputFormat) {
		return nil, fmt.Errorf("unknown --input-format %q: use one of %s", options.InputFormat, strings.Join(readable, ", "))
	}
	writer, err := format.FindWriter(cmp.Or(options.Format, abi.FormatText))
	if err == nil && !writer.Streams {
		err = fmt.Errorf("%s cannot be printed: give --format text, csv, jsonl or msgpack", options.Format)
	}
	return &Printer{Options: options, out: out, lines: lineWriter{out: out}}, err
}

// Guarded returns how many CSV cells have been guarded against spreadsheets.
func (p *Printer) Guarded() int64 { return p.guarded.Load() }

// Print prints the files of one path, in order. Those of one format that follow each other are one table.
func (p *Printer) Print(ctx context.Context, files []storage.File) error {
	files = slices.DeleteFunc(files, func(f storage.File) bool { return f.Size == 0 })
	formats, err := Detect(ctx, files, p.InputFormat)
	for len(files) > 0 && err == nil {
		count := 1
		for count < len(files) && formats[count] == formats[0] {
			count++
		}
		err = p.printAlike(ctx, formats[0], files[:count])
		files, formats = files[count:], formats[count:]
	}
	return err
}

func (p *Printer) printAlike(ctx context.Context, name string, files []storage.File) error {
	if err := p.lines.endLine(); err != nil {
		return err
	}
	isConverted := p.Format != "" && p.Format != name
	switch name {
	case abi.FormatParquet, abi.FormatAvro:
		return p.printTable(ctx, name, files, p.Format)
	case abi.FormatMsgpack, abi.FormatSequenceFile:
		return p.printRecords(ctx, abi.Input{Format: name}, files, input.PlanOptions{}, p.Format)
	case abi.FormatText:
		if isConverted {
			return fmt.Errorf("%s: this is text, whose types are lost, so it prints only as it is: leave out --format", input.NameOf(files[0]))
		}
	case abi.FormatTSV:
		if isConverted {
			return p.printTable(ctx, name, files, p.Format)
		}
	default:
		if isConverted || slices.ContainsFunc(files, isInPartition) {
			return p.printTable(ctx, name, files, cmp.Or(p.Format, name))
		}
	}
	for _, file := range files {
		if err := p.lines.endLine(); err != nil {
			return err
		}
		if err := p.printBytes(ctx, file, name == abi.FormatCSV); err != nil {
			return fmt.Errorf("%s: %w", input.NameOf(file), err)
		}
	}
	return nil
}

// isInPartition reports whether a file's own bytes lack columns that its directory has.
func isInPartition(file storage.File) bool {
	return strings.Index(path.Base(path.Dir(input.NameOf(file))), "=") > 0
}

// printTable prints files with the columns of them all, or else each with its own.
func (p *Printer) printTable(ctx context.Context, name string, files []storage.File, as string) error {
	in, options := abi.Input{Format: name}, input.PlanOptions{Inferred: true}
	columns, err := input.Columns(ctx, in, files, options)
	if err != nil && len(files) > 1 {
		for i := range files {
			if err := p.printTable(ctx, name, files[i:i+1], as); err != nil {
				return err
			}
		}
		return nil
	}
	if err != nil {
		return err
	}
	in.Columns = columns
	return p.printRecords(ctx, in, files, options, as)
}

func (p *Printer) printBytes(ctx context.Context, file storage.File, hasHeader bool) (err error) {
	content, err := open(ctx, file)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, content.Close()) }()
	buffered := bufio.NewReaderSize(content, batchSize)
	if hasHeader {
		header, err := buffered.ReadBytes('\n')
		if err != nil && err != io.EOF {
			return err
		}
		if err := p.printHeader(header); err != nil {
			return err
		}
	}
	_, err = io.Copy(&p.lines, buffered)
	return err
}

// printHeader prints a header, unless it repeats the one before.
func (p *Printer) printHeader(header []byte) error {
	names := bytes.TrimRight(header, "\r\n")
	if len(header) == 0 || p.header != nil && bytes.Equal(names, p.header) {
		return nil
	}
	p.header = names
	_, err := p.lines.Write(header)
	return err
}

// newDisplay returns a printer of records that leaves out the header, and the header.
func (p *Printer) newDisplay(shape abi.Output, printed *bytes.Buffer) (_ *output.Printer, header []byte, err error) {
	display, err := output.NewDisplay(printed, shape, p.RawCells)
	header = bytes.Clone(printed.Bytes())
	printed.Reset()
	return display, header, err
}
