package output

import (
	"errors"
	"os"
)

const writeSize = 256 << 10

// diskWriter writes a file in large pieces. Encoders append to its buffer, to save a copy.
type diskWriter struct {
	file    *os.File
	durable bool
	queue   []byte // memory for a directWriter
	buf     []byte
	written int64
	direct  *directWriter // nil unless the file is durable and large, and the system allows it
}

func (w *diskWriter) size() int64 { return w.written + int64(len(w.buf)) }

func (w *diskWriter) Write(b []byte) (int, error) {
	return len(b), w.advance(append(w.buf, b...))
}

// advance takes back the buffer with more appended to it.
func (w *diskWriter) advance(buf []byte) error {
	w.buf = buf
	if len(buf) < writeSize {
		return nil
	}
	if w.durable && w.written == 0 {
		w.direct = newDirectWriter(w.file, w.queue)
	}
	return w.flush()
}

func (w *diskWriter) flush() (err error) {
	if w.direct != nil {
		err = w.direct.write(w.buf)
	} else {
		_, err = w.file.Write(w.buf)
		if w.durable {
			startWriteback(w.file)
		}
	}
	w.written += int64(len(w.buf))
	w.buf = w.buf[:0]
	return err
}

func (w *diskWriter) Close() error {
	err := w.flush()
	if w.direct != nil {
		err = errors.Join(err, w.direct.finish())
		w.direct = nil
	}
	return errors.Join(err, w.file.Close())
}
