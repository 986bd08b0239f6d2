package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"wasmr/abi"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

// PlanOptions are the job's flags that bear on splits.
type PlanOptions struct {
	Reading   Options // those that were applied to the input
	SplitSize int64   // uncompressed bytes to aim for; 0 is 32 MiB
	SpoolDir  string  // for unpacked copies of large files, which the caller removes; "" makes none
	Cores     int     // that may unpack such a file; it does not change the splits
	Encoding  string  // of text with no byte order mark; "" takes the bytes as they are
	SkipRows  int     // lines to pass over at the start of each text file
	Apart     bool    // as in Hadoop: no split holds two files, and a compressed file stays whole
	// DecimalMark is "." or ",". With "" it is a point, unless a CSV file's first rows show otherwise.
	DecimalMark string
}

// Check reports whether the options have values that Plan accepts.
func (o PlanOptions) Check() error {
	_, err := notationOf(o.DecimalMark)
	if err == nil && o.Encoding != "" {
		_, err = findEncoding(o.Encoding)
	}
	return err
}

const (
	defaultSplitSize = 32 << 20
	expansion        = 4 // a guess at how much compressed data grows
	maxPieces        = 2048
	// A compressed file is unpacked only if it is over 1/unpackShare of the input. Otherwise there are
	// enough files to keep cores busy, and mappers unpack them side by side with no copy on disk.
	unpackShare = 8
)

// Estimate returns roughly how many bytes the input has once it is decompressed.
func Estimate(in abi.Input, files []storage.File) (size int64) {
	if in.Format == abi.FormatRange {
		if in.Last < in.First {
			return 0
		}
		return int64(min(uint64(in.Last-in.First), math.MaxInt64/(2*integerSize))+1) * integerSize
	}
	for _, f := range files {
		size += weight(in, f)
	}
	return size
}

func weight(in abi.Input, f storage.File) int64 {
	if codecOf(in, f) != "" || in.Format == abi.FormatParquet {
		return f.Size * expansion
	}
	return f.Size
}

func codecOf(in abi.Input, f storage.File) string {
	if in.Format == abi.FormatParquet || in.Format == abi.FormatSequenceFile {
		return "" // they name their own, and a suffix only repeats it
	}
	return codec.ForPath(NameOf(f))
}

type planner struct {
	ctx    context.Context
	in     abi.Input
	opts   PlanOptions
	format format
	layout textLayout // of a whole text file
	total  int64
	yield  func(Split) error
	stream stream

	pack       []Piece // small files that wait for more
	packWeight int64
}

// yieldError carries the caller's own error back to it unchanged.
type yieldError struct{ error }

// Plan cuts the files of an input into splits, and yields each as soon as it is known, in input
// order. They depend only on the input and the options. No file may be a pipe: see Spool.
func Plan(ctx context.Context, in abi.Input, files []storage.File, opts PlanOptions, yield func(Split) error) error {
	opts.Encoding = cmp.Or(opts.Reading.Encoding, opts.Encoding)
	opts.SkipRows = cmp.Or(opts.Reading.SkipRows, opts.SkipRows)
	opts.DecimalMark = cmp.Or(opts.Reading.DecimalMark, opts.DecimalMark)
	if opts.SplitSize <= 0 {
		opts.SplitSize = defaultSplitSize
	}
	opts.SplitSize = min(opts.SplitSize, math.MaxInt64/4)
	if in.Format == abi.FormatRange {
		return planRange(ctx, in, max(1, opts.SplitSize/integerSize), yield)
	}
	f, err := findFormat(in)
	if err = errors.Join(err, opts.Check()); err != nil {
		return err
	}
	if !isText(in) && (opts.Encoding != "" || opts.SkipRows > 0) || !isTable(in) && opts.DecimalMark != "" {
		return fmt.Errorf("--encoding and --skip-rows are for text and --decimal-mark is for rows, csv and tsv, but the input is %s", in.Format)
	}
	p := &planner{ctx: ctx, in: in, opts: opts, format: f, total: Estimate(in, files), yield: yield}
	defer p.stream.release()
	var layout []byte
	if isText(in) {
		p.layout = textLayout{Encoding: opts.Encoding, SkipRows: opts.SkipRows}
		if opts.DecimalMark != "" {
			p.layout.Notation, _ = notationOf(opts.DecimalMark)
		}
		layout = p.layout.encode()
	}
	for _, file := range files {
		whole := Piece{Name: NameOf(file), File: file, Length: file.Size, Codec: codecOf(in, file), Format: in.Format, Layout: layout}
		if err := p.file(whole); err != nil {
			if own, ok := errors.AsType[yieldError](err); ok {
				return own.error
			}
			return blame(whole.Name, err)
		}
	}
	if own, ok := p.flush().(yieldError); ok {
		return own.error
	}
	return nil
}

func (p *planner) countsLines() bool {
	return p.in.Lines > 0 && !p.in.Unsplit && isText(p.in) && !isQuoted(p.in)
}

func (p *planner) file(whole Piece) (err error) {
	size := weight(p.in, whole.File)
	mayUnpack := p.opts.SpoolDir != "" && (p.countsLines() || !p.opts.Apart && !storage.IsRemote(whole.File.Path) && size > p.total/unpackShare)
	small := size <= p.opts.SplitSize || p.format.cut == nil || whole.Codec != "" && !mayUnpack
	if p.in.Unsplit || small && !p.countsLines() {
		return p.add(whole, size)
	}
	s := &p.stream
	defer func() {
		if changed := s.close(); changed != nil {
			err = changed
		}
	}()
	if err := s.open(p.ctx, whole, p.opts.Cores); err != nil {
		return err
	}
	if isText(p.in) {
		if err := s.startText(p.in, whole.Name, p.opts.Encoding); err != nil {
			return err
		}
	}
	switch {
	case s.derived && mayUnpack:
		return p.unpack(whole)
	case s.derived && p.countsLines():
		return fmt.Errorf("it must be unpacked to be cut every %d lines, and there is no scratch directory", p.in.Lines)
	case s.derived:
		return p.add(whole, size)
	}
	return p.cut(whole)
}

// cut yields the splits of the open file, after those of the small files before it.
func (p *planner) cut(whole Piece) error {
	if err := p.flush(); err != nil {
		return err
	}
	return p.format.cut(p, whole)
}

// unpack cuts the open stream while copying it. Whatever its window has shown is in the copy, at the same offset.
func (p *planner) unpack(whole Piece) (err error) {
	spool, err := createSpool(p.opts.SpoolDir, "unpacked-")
	if err != nil {
		return passingError{err}
	}
	defer func() { err = errors.Join(err, storageError(spool.Close())) }()
	s := &p.stream
	s.reset(io.TeeReader(s.rest(), spoolWriter{io.NewOffsetWriter(spool, s.offset())}), s.offset())
	whole.File, whole.Codec = storage.File{Path: spool.Name()}, ""
	return p.cut(whole)
}

// spoolWriter keeps a full disk from being blamed on the input.
type spoolWriter struct{ io.Writer }

func (w spoolWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	return n, storageError(err)
}

// cutAll yields the rest of the open stream. advance moves it from one cut to the next, about size bytes on.
func (p *planner) cutAll(piece Piece, advance func(size int64) error) error {
	s := &p.stream
	for {
		if data, err := s.peek(1); err != nil || len(data) == 0 {
			return err
		}
		start := s.offset()
		if err := advance(p.opts.SplitSize); err != nil && err != io.EOF {
			return err
		}
		piece.Base, piece.Offset, piece.Length = start, start, s.offset()-start
		if err := p.emit(piece); err != nil {
			return err
		}
	}
}

// add packs a whole file into a split.
func (p *planner) add(whole Piece, weight int64) error {
	if p.packWeight+weight > p.opts.SplitSize || len(p.pack) == maxPieces || p.in.Unsplit || p.opts.Apart {
		if err := p.flush(); err != nil {
			return err
		}
	}
	p.pack, p.packWeight = append(p.pack, whole), p.packWeight+weight
	return nil
}

func (p *planner) flush() error {
	pack := p.pack
	if p.pack, p.packWeight = nil, 0; len(pack) == 0 {
		return nil
	}
	return p.emit(pack...)
}

func (p *planner) emit(pieces ...Piece) error {
	// Asking a store where bytes are costs a round trip, so one piece speaks for the split.
	if first := &pieces[0]; storage.IsRemote(first.File.Path) {
		first.Hosts = storage.Hosts(p.ctx, first.File, storage.Range{Offset: first.Offset, Length: first.Length})
	}
	err := p.ctx.Err()
	if err == nil {
		err = p.yield(Split{pieces})
	}
	if err != nil {
		return yieldError{err}
	}
	return nil
}
