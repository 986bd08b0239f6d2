package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/text/window"
)

// Framer finds where records end. Readers and the planner share it, so they agree.
type Framer struct {
	Delimiter []byte // nil: LF, CRLF or CR
	Comment   []byte // starts a record in which quotes mean nothing

	// With a Quote or an Escape, a record may hold line endings. A quote opens only at the start of a field.
	Quote, Escape byte
	Separator     []byte
}

// IsComment reports whether a record, or the data that it starts, is a comment.
func (f *Framer) IsComment(data []byte) bool {
	return f.Comment != nil && bytes.HasPrefix(data, f.Comment)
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

// ClosingQuote returns the index of the quote that ends a field whose text starts at i, or -1.
func (f *Framer) ClosingQuote(data []byte, i int) int {
	for i < len(data) {
		n := f.IndexUnescaped(data[i:], []byte{f.Quote})
		if n < 0 {
			break
		}
		i += n + 1
		if i == len(data) || data[i] != f.Quote {
			return i - 1
		}
		i++
	}
	return -1
}

// IndexUnescaped returns the index of the first mark in data that does not follow an escape, or -1.
func (f *Framer) IndexUnescaped(data, mark []byte) int {
	if f.Escape == 0 {
		return bytes.Index(data, mark)
	}
	for i := 0; i < len(data); i++ {
		if data[i] == f.Escape {
			i++
		} else if data[i] == mark[0] && bytes.HasPrefix(data[i:], mark) {
			return i
		}
	}
	return -1
}

// SkipPadding returns the index of the first byte from i on that is not a space around a field.
func (f *Framer) SkipPadding(data []byte, i int) int {
	for i < len(data) && data[i] == ' ' && !bytes.HasPrefix(data[i:], f.Separator) {
		i++
	}
	return i
}

// opensField reports whether a quote after this text starts a field. Spaces may come before it.
func (f *Framer) opensField(before []byte) bool {
	for len(before) > 0 && !bytes.HasSuffix(before, f.Separator) {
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
func (f *Framer) find(data []byte) int {
	switch {
	case f.Delimiter != nil:
		return bytes.Index(data, f.Delimiter)
	case f.Quote == 0 && f.Escape == 0 || f.IsComment(data):
		return lineEnd(data)
	case f.Escape != 0:
		return f.findWithEscapes(data)
	}
	end := lineEnd(data)
	for i := 0; ; {
		line := data[i:]
		if end >= 0 {
			line = data[i:end]
		}
		n := bytes.IndexByte(line, f.Quote)
		if n < 0 {
			return end
		}
		i += n + 1
		if !f.opensField(data[:i-1]) {
			continue
		}
		i = f.ClosingQuote(data, i) + 1
		if i == 0 {
			return openQuote
		}
		if end >= 0 && end < i {
			end = lineEnd(data[i:])
			if end >= 0 {
				end += i
			}
		}
	}
}

func (f *Framer) findWithEscapes(data []byte) int {
	fieldStart := f.SkipPadding(data, 0)
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == f.Escape:
			i++
		case c == '\n' || c == '\r':
			return i
		case i == fieldStart && c == f.Quote && f.Quote != 0:
			i = f.ClosingQuote(data, i+1)
			if i < 0 {
				return openQuote
			}
		case bytes.HasPrefix(data[i:], f.Separator):
			fieldStart = f.SkipPadding(data, i+len(f.Separator))
			i = fieldStart - 1
		}
	}
	return noEnding
}

// frame returns where the first record in the window ends, and where the next starts.
// It returns a negative end if it must see more to tell.
func (f *Framer) frame(w *window.Window) (end, next int) {
	data := w.Data()
	end = f.find(data)
	switch {
	case end == noEnding && w.Ended:
		return len(data), len(data)
	case end < 0:
		return end, 0
	case f.Delimiter != nil:
		return end, end + len(f.Delimiter)
	case data[end] == '\r' && end+1 == len(data) && !w.Ended:
		return noEnding, 0
	case data[end] == '\r' && end+1 < len(data) && data[end+1] == '\n':
		return end, end + 2
	}
	return end, end + 1
}

// Next returns the record that the window starts with, and its size with its ending.
func (f *Framer) Next(w *window.Window) (record []byte, size int, err error) {
	for {
		end, next := f.frame(w)
		switch {
		case end > abi.MaxRecord:
			err = format.ErrTooLong
		case next > 0:
			return w.Data()[:end], next, nil
		case end == 0:
			return nil, 0, io.EOF
		case !w.Ended:
			err = w.More()
		}
		// No later row can be trusted to start where it seems to.
		if end == openQuote && (errors.Is(err, format.ErrTooLong) || w.Ended && f.find(w.Data()) == openQuote) {
			return nil, 0, fmt.Errorf("the row at offset %d opens a quote and does not close it: %s (%s)", w.Offset(), convert.Show(w.Data()), f.QuoteHint(w.Data()))
		}
		if err != nil {
			return nil, 0, err
		}
	}
}

// QuoteHint says how else the quotes of a row that makes no sense could be read.
func (f *Framer) QuoteHint(row []byte) string {
	const near = 4 << 10
	if f.Escape == 0 && bytes.Contains(row[:min(len(row), near)], []byte{'\\', f.Quote}) {
		return `if a backslash escapes quotes in this file, give --escape '\'`
	}
	return "if quotes are plain text in this file, give --quote none"
}

// Records calls visit with each whole record of a sample that is not a comment.
func (f *Framer) Records(sample *window.Window, visit func(record []byte)) {
	for {
		record, size, err := f.Next(sample)
		if err != nil {
			return
		}
		if !f.IsComment(record) {
			visit(record)
		}
		sample.Pos += size
	}
}
