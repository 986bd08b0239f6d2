package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"wasmr/abi"
	"wasmr/internal/storage"
)

// Limit says that a job maps only the first records of an input, so that its pipes need not be read
// to their end. The zero value is no limit.
type Limit struct {
	Records int64
	Input   abi.Input // with Reading applied
	Reading Options
}

// The copy's records are counted each time that it has doubled, and soon after any bytes arrive.
const (
	firstCount = 64 << 10
	countDelay = 100 * time.Millisecond
)

// chunkWriter hands each write to whoever receives from chunks, until stopped is closed.
type chunkWriter struct {
	chunks  chan<- []byte
	stopped <-chan struct{}
}

func (w chunkWriter) Write(p []byte) (int, error) {
	select {
	case w.chunks <- bytes.Clone(p):
		return len(p), nil
	case <-w.stopped:
		return 0, io.ErrClosedPipe
	}
}

// copyHead copies what fill writes until it has enough records, and closes dst.
func (l Limit) copyHead(ctx context.Context, dst *os.File, fill func(io.Writer) error) (err error) {
	chunks, stopped, done := make(chan []byte), make(chan struct{}), make(chan error, 1)
	defer close(stopped)
	defer func() { err = errors.Join(err, dst.Close()) }()
	go func() { done <- fill(chunkWriter{chunks, stopped}) }()
	var size, counted int64
	var countTime time.Duration
	var last []byte
	var due <-chan time.Time // nil while nothing is uncounted
	for {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case last = <-chunks:
			if _, err := dst.Write(last); err != nil {
				return err
			}
			size += int64(len(last))
			if due == nil {
				due = time.After(max(countDelay, countTime))
			}
			if size < max(firstCount, 2*counted) {
				continue
			}
		case <-due:
		}
		start := time.Now()
		end, enough := l.findEnd(ctx, storage.File{Path: dst.Name(), Size: size}, last)
		if enough {
			return dst.Truncate(end)
		}
		counted, countTime, due = size, time.Since(start), nil
	}
}

// findEnd reports whether a copy, which ends with the bytes last, has enough whole records, and where they end.
func (l Limit) findEnd(ctx context.Context, copied storage.File, last []byte) (end int64, enough bool) {
	in, opts := l.Input, PlanOptions{Reading: l.Reading}
	if in.ReadsRows() {
		in.Columns, _ = Columns(ctx, in, []storage.File{copied}, opts) // with none, more is copied
	}
	whole, _, err := newDirectories(ctx, in, opts).piece(copied)
	if err != nil || whole.Codec != "" || Check(in) != nil || !isText(in) && in.Format != abi.FormatFixed && in.Format != abi.FormatMsgpack {
		return 0, false // such a file can be read only whole
	}
	r := NewReader(in, []Piece{whole})
	defer func() { _ = r.Close() }() // the job reads the copy again
	buf, left := make([]byte, firstCount), l.Records
	for {
		_, records, err := r.Fill(buf)
		if int64(records) > left {
			_, end = r.Position(int(left))
			if isDecoded(ctx, in, &whole) {
				end = copied.Size // the limit keeps the job from the last record, which may be partial
			}
			return end, true
		}
		left -= int64(records)
		_, isBad := errors.AsType[*BadRecordError](err)
		small, isSmall := errors.AsType[*abi.TooSmallError](err)
		switch {
		case isSmall:
			buf = make([]byte, small.Need)
		case err == io.EOF:
			isWhole := !isText(in) || bytes.HasSuffix(last, []byte(cmp.Or(in.Delimiter, "\n")))
			return copied.Size, left == 0 && isWhole
		case err != nil && !isBad:
			// A file that is refused from its start stays so. Other errors may come from where the copy stops.
			return copied.Size, left == l.Records && copied.Size > 2*abi.MaxRecord
		}
	}
}

// isDecoded reports whether the offsets of a file's records are not those of its stored bytes.
func isDecoded(ctx context.Context, in abi.Input, whole *Piece) bool {
	s, err := openStream(ctx, in, whole, nil)
	return err != nil || s.close(nil) != nil || s.isDerived()
}
