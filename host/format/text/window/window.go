// Package window gives readers a sliding view of a stream, and cuts the stream into pieces.
package window

import (
	"io"
	"sync"

	"wasmr/abi"
	"wasmr/host/format"
)

const (
	// Size is how much a window usually shows. With a batch beside it, that stays in the second-level cache.
	Size = 128 << 10
	// Slack is how far hot loops may overrun. They may read that many bytes past a window's data, which
	// are zero, so that nothing of an earlier job's is picked up. They leave as many free in a batch.
	Slack = 128

	readAfterJump = 16 << 10 // little may be wanted there
)

// A Skipper is a stream that can pass over bytes faster than it can read them.
type Skipper interface {
	// Skip passes over n bytes, or all that are left, and returns how many that was.
	Skip(n int64) (int64, error)
}

// Window is a sliding view of a stream. A reader takes bytes by moving Pos.
type Window struct {
	Buf      []byte
	Pos, End int   // Buf[Pos:End] is unread
	Base     int64 // the stream's offset at Buf[0]
	Ended    bool  // nothing follows Buf[:End]
	Loads    int   // counts changes to Buf, so that an index of it can tell when it is stale

	src     io.Reader
	err     error // what follows Buf[:End], if not more data
	minRead int
	pooled  *[Size + Slack]byte
}

var buffers = sync.Pool{New: func() any { return new([Size + Slack]byte) }}

// New returns a window on a stream whose first byte is at the offset base.
func New(src io.Reader, base int64) *Window {
	pooled := buffers.Get().(*[Size + Slack]byte)
	return &Window{src: src, Buf: pooled[:], Base: base, minRead: Size, pooled: pooled}
}

// Release keeps the window's memory for the next.
func (w *Window) Release() {
	if w.pooled != nil {
		buffers.Put(w.pooled)
	}
	*w = Window{}
}

// Data returns the unread bytes in view.
func (w *Window) Data() []byte { return w.Buf[w.Pos:w.End] }

// Offset returns the stream's offset at the first unread byte.
func (w *Window) Offset() int64 { return w.Base + int64(w.Pos) }

// AtEnd reports whether the stream is known to have no more bytes.
func (w *Window) AtEnd() bool { return w.Pos == w.End && w.Ended }

// More reads on, or sets Ended. Each call at least doubles the unread data, so that scanning it again
// from the start costs linear time in all. It fails with format.ErrTooLong when it holds more than any record.
func (w *Window) More() error {
	if w.err != nil || w.Ended {
		return w.err
	}
	unread := w.Data()
	const most = abi.MaxRecord + 64<<10
	if len(unread) >= most {
		return format.ErrTooLong
	}
	want := min(max(w.minRead, 2*len(unread)), most)
	if want+Slack > len(w.Buf) {
		w.Buf = make([]byte, min(max(want, 2*(len(w.Buf)-Slack)), most)+Slack)
	}
	w.Base += int64(w.Pos)
	w.Pos, w.End = 0, copy(w.Buf, unread)
	w.Loads++
	w.minRead = min(2*w.minRead, Size)
	for w.End < want && w.err == nil && !w.Ended {
		n, err := w.src.Read(w.Buf[w.End:want])
		w.End += n
		w.Ended = err == io.EOF
		if !w.Ended {
			w.err = err
		}
	}
	clear(w.Buf[w.End : w.End+Slack])
	return w.err
}

// Peek returns the unread data, which is shorter than n only at the end of the stream.
func (w *Window) Peek(n int) ([]byte, error) {
	for w.End-w.Pos < n && !w.Ended {
		if err := w.More(); err != nil {
			return nil, err
		}
	}
	return w.Data(), nil
}

// Sample returns a second window on just the next n bytes, which lasts until w reads on. It never
// reads, and Ended says whether the stream ends with it.
func (w *Window) Sample(n int) (*Window, error) {
	data, err := w.Peek(n + 1)
	return &Window{Buf: w.Buf, Pos: w.Pos, End: w.Pos + min(len(data), n), Base: w.Base, Ended: len(data) <= n, err: io.EOF}, err
}

// Skip passes over n bytes, or all that are left.
func (w *Window) Skip(n int64) error {
	for n > int64(w.End-w.Pos) {
		n -= int64(w.End - w.Pos)
		w.Pos = w.End
		if w.Ended {
			return nil
		}
		if src, ok := w.src.(Skipper); ok {
			skipped, err := src.Skip(n)
			w.Base += skipped
			w.minRead = readAfterJump
			return err
		}
		if err := w.More(); err != nil {
			return err
		}
	}
	w.Pos += int(n)
	return nil
}

// Cut yields the rest of the stream as pieces with one layout. advance moves the window to the next cut.
func (w *Window) Cut(layout []byte, advance func() error, yield func(format.Piece) error) error {
	for {
		data, err := w.Peek(1)
		if err != nil || len(data) == 0 {
			return err
		}
		start := w.Offset()
		if err := advance(); err != nil && err != io.EOF {
			return err
		}
		if err := yield(format.Piece{Base: start, Offset: start, Length: w.Offset() - start, Layout: layout}); err != nil {
			return err
		}
	}
}

// Decoder returns a decoder that releases the window when it is closed.
func (w *Window) Decoder(decode format.DecodeFunc) format.Decoder { return decoder{decode, w} }

type decoder struct {
	format.DecodeFunc
	w *Window
}

func (d decoder) Close() { d.w.Release() }
