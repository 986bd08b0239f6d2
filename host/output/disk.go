package output

import (
	"errors"
	"os"
)

const writeSize = 1 << 20

// diskWriter writes a file in large pieces. Encoders append to its buffer, to save a copy.
type diskWriter struct {
	file    *os.File
	durable bool
	buf     []byte
	written int64
}

func (w *diskWriter) size() int64 { return w.written + int64(len(w.buf)) }

func (w *diskWriter) Write(b []byte) (int, error) {
	return len(b), w.advance(append(w.buf, b...))
}

// advance takes back the buffer with more appended to it.
func (w *diskWriter) advance(buf []byte) error {
	if w.buf = buf; len(buf) < writeSize {
		return nil
	}
	return w.flush()
}

func (w *diskWriter) flush() error {
	n, err := w.file.Write(w.buf)
	if w.durable {
		startWriteback(w.file, w.written, int64(n))
	}
	w.written += int64(n)
	w.buf = w.buf[:0]
	return err
}

func (w *diskWriter) Close() error { return errors.Join(w.flush(), w.file.Close()) }
