package input

import (
	"io"
	"sync"

	"wasmr/abi"
)

const (
	windowSize = 128 << 10 // with a batch beside it, it stays in the second-level cache
	// slack bytes after a window's data are zero, so hot loops may read past a record's end and
	// never pick up what an earlier job left there.
	slack     = 128
	firstRead = 16 << 10 // after a jump, when little may be wanted
)

var windows = sync.Pool{New: func() any { return new([windowSize + slack]byte) }}

// window is a sliding view of a stream.
type window struct {
	src      io.Reader
	buf      []byte
	pos, end int   // buf[pos:end] is unread
	base     int64 // the stream's offset at buf[0]
	ended    bool  // nothing follows buf[:end]
	err      error // what follows buf[:end], if not more data
	appetite int   // the least that the next read asks for
	loads    int   // counts changes to buf, so that an index of it can tell when it is stale
	pooled   *[windowSize + slack]byte
}

func (w *window) reset(src io.Reader, base int64) {
	if w.pooled == nil {
		w.pooled = windows.Get().(*[windowSize + slack]byte)
	}
	*w = window{src: src, buf: w.pooled[:], base: base, appetite: windowSize, loads: w.loads + 1, pooled: w.pooled}
}

func (w *window) release() {
	if w.pooled != nil {
		windows.Put(w.pooled)
	}
	*w = window{}
}

func (w *window) data() []byte  { return w.buf[w.pos:w.end] }
func (w *window) offset() int64 { return w.base + int64(w.pos) }

// more reads on, or sets ended. Each call at least doubles the unread data, so that scanning it
// again from the start costs linear time in all. It fails with errTooLong when it holds more than any record.
func (w *window) more() error {
	if w.err != nil || w.ended {
		return w.err
	}
	unread := w.data()
	const most = abi.MaxRecord + 64<<10
	if len(unread) >= most {
		return errTooLong
	}
	want := min(max(w.appetite, 2*len(unread)), most)
	if want+slack > len(w.buf) {
		w.buf = make([]byte, min(max(want, 2*(len(w.buf)-slack)), most)+slack)
	}
	w.base += int64(w.pos)
	w.pos, w.end = 0, copy(w.buf, unread)
	w.loads++
	w.appetite = max(w.appetite, min(2*w.appetite, windowSize))
	for w.end < want && w.err == nil && !w.ended {
		n, err := w.src.Read(w.buf[w.end:want])
		w.end += n
		if w.ended = err == io.EOF; !w.ended {
			w.err = err
		}
	}
	clear(w.buf[w.end : w.end+slack])
	return w.err
}

// peek returns the unread data, which is shorter than n only at the end of the stream.
func (w *window) peek(n int) ([]byte, error) {
	for w.end-w.pos < n && !w.ended {
		if err := w.more(); err != nil {
			return nil, err
		}
	}
	return w.data(), nil
}

// skip passes over n bytes, or all that are left.
func (w *window) skip(n int64) error {
	for n > int64(w.end-w.pos) {
		n -= int64(w.end - w.pos)
		w.pos = w.end
		if w.ended {
			return nil
		}
		if s, ok := w.src.(*section); ok {
			w.base += s.skip(n)
			w.appetite = firstRead
			return nil
		}
		if err := w.more(); err != nil {
			return err
		}
	}
	w.pos += int(n)
	return nil
}
