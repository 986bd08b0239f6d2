package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"wasmr/abi"
)

// framer finds where records of text end. Readers and the planner share it, so they agree.
type framer struct {
	delimiter []byte // nil: LF, CRLF or CR
	separator []byte // if set, a field after it may be quoted, and then hold line endings
}

// lineEnd returns the index of the first LF or CR, or -1. It looks in short stretches, because a
// file may have only one of the two.
func lineEnd(data []byte) int {
	for start := 0; start < len(data); start += 1024 {
		stretch := data[start:min(start+1024, len(data))]
		lf := bytes.IndexByte(stretch, '\n')
		if lf >= 0 {
			stretch = stretch[:lf]
		}
		if cr := bytes.IndexByte(stretch, '\r'); cr >= 0 {
			return start + cr
		}
		if lf >= 0 {
			return start + lf
		}
	}
	return -1
}

// closingQuote returns the index of the quote that ends a field whose text starts at i, or -1.
func closingQuote(data []byte, i int) int {
	for {
		q := bytes.IndexByte(data[i:], '"')
		if q < 0 {
			return -1
		}
		if i += q + 1; i == len(data) || data[i] != '"' {
			return i - 1
		}
		i++
	}
}

// opensField reports whether a quote after this text starts a field. Spaces may come before it.
func (f framer) opensField(before []byte) bool {
	for len(before) > 0 && !bytes.HasSuffix(before, f.separator) {
		if before[len(before)-1] != ' ' {
			return false
		}
		before = before[:len(before)-1]
	}
	return true
}

// What find returns in place of an index.
const (
	noEnding  = -1
	openQuote = -2
)

// find returns the index of the first record's ending.
func (f framer) find(data []byte) int {
	if f.delimiter != nil {
		return bytes.Index(data, f.delimiter)
	}
	end := lineEnd(data)
	for i := 0; f.separator != nil; {
		line := data[i:]
		if end >= 0 {
			line = data[i:end]
		}
		q := bytes.IndexByte(line, '"')
		if q < 0 {
			break
		}
		if i += q + 1; !f.opensField(data[:i-1]) {
			continue
		}
		if i = closingQuote(data, i) + 1; i == 0 {
			return openQuote
		}
		if end >= 0 && end < i {
			if end = lineEnd(data[i:]); end >= 0 {
				end += i
			}
		}
	}
	return end
}

// frame returns where the first record in the window ends, and where the next starts.
// It returns a negative end if it must see more to tell.
func (f framer) frame(w *window) (end, next int) {
	data := w.data()
	end = f.find(data)
	switch {
	case end == noEnding && w.ended:
		return len(data), len(data)
	case end < 0:
		return end, 0
	case f.delimiter != nil:
		return end, end + len(f.delimiter)
	case data[end] == '\r' && end+1 == len(data) && !w.ended:
		return noEnding, 0
	case data[end] == '\r' && end+1 < len(data) && data[end+1] == '\n':
		return end, end + 2
	}
	return end, end + 1
}

// next returns the record that the window starts with, and its size with its ending.
func (f framer) next(w *window) (record []byte, size int, err error) {
	for {
		end, next := f.frame(w)
		switch {
		case end > abi.MaxRecord:
			err = errTooLong
		case next > 0:
			return w.data()[:end], next, nil
		case end == 0:
			return nil, 0, io.EOF
		case !w.ended:
			err = w.more()
		}
		// No later row can be trusted to start where it seems to.
		if end == openQuote && (errors.Is(err, errTooLong) || w.ended && f.find(w.data()) == openQuote) {
			return nil, 0, fmt.Errorf("the row at offset %d opens a quote and does not close it: %s", w.offset(), show(w.data()))
		}
		if err != nil {
			return nil, 0, err
		}
	}
}

// pass moves past the next ending, however far it is, with no regard to quotes.
func (f framer) pass(w *window) error {
	f.separator = nil
	for {
		if end, next := f.frame(w); end >= 0 {
			w.pos += next
			return nil
		}
		w.pos = max(w.pos, w.end-max(1, len(f.delimiter)-1))
		if err := w.more(); err != nil {
			return err
		}
	}
}

// passRecords moves past n records.
func (f framer) passRecords(w *window, n int64) error {
	for ; n > 0 && (w.pos < w.end || !w.ended); n-- {
		if err := f.pass(w); err != nil {
			return err
		}
	}
	return nil
}

// overlaps reports whether the delimiter can start inside itself, as "\n\n" can. Then only a scan
// from the start of the file tells which occurrences count.
func (f framer) overlaps() bool {
	for n := 1; n < len(f.delimiter); n++ {
		if bytes.HasSuffix(f.delimiter, f.delimiter[:n]) {
			return true
		}
	}
	return false
}

// passBytes moves from the start of a record to the first that starts at least size bytes on.
func (f framer) passBytes(w *window, size int64) error {
	goal := w.offset() + size
	if f.separator == nil && !f.overlaps() {
		if err := w.skip(max(0, size-int64(max(1, len(f.delimiter))))); err != nil {
			return err
		}
		return f.pass(w)
	}
	for w.offset() < goal && (w.pos < w.end || !w.ended) {
		if f.separator == nil {
			if err := f.pass(w); err != nil {
				return err
			}
			continue
		}
		// Every line ending before the first quote ends a record.
		plain := w.data()
		plain = plain[:min(int64(len(plain)), goal-w.offset()-1)]
		if q := bytes.IndexByte(plain, '"'); q >= 0 {
			plain = plain[:q]
		}
		w.pos += bytes.LastIndexByte(plain, '\n') + 1
		_, size, err := f.next(w)
		if errors.Is(err, errTooLong) {
			err = f.pass(w)
		}
		if w.pos += size; err != nil {
			return err
		}
	}
	return nil
}
