package codec

import (
	"io"

	bzip2writer "github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// An encoder is a writer that can start again.
type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
}

func newGzipEncoder() (encoder, error) { return gzip.NewWriter(nil), nil }
func newZlibEncoder() (encoder, error) { return zlib.NewWriter(nil), nil }

func newZstdEncoder() (encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
}

func newBzip2Encoder() (encoder, error) {
	w, err := bzip2writer.NewWriter(nil, nil)
	return bzip2Encoder{w}, err
}

// NewWriter compresses into dst. Close ends the stream, and does not close dst.
func NewWriter(name string, dst io.Writer) (io.WriteCloser, error) {
	c, err := findWritable(name)
	if err != nil {
		return nil, err
	}
	e, ok := c.writers.Get().(encoder)
	if !ok {
		e, err = c.newEncoder()
		if err != nil {
			return nil, err
		}
	}
	e.Reset(dst)
	return &writer{e, c}, nil
}

type writer struct {
	encoder encoder
	codec   *codec
}

func (w *writer) Write(p []byte) (int, error) {
	if w.encoder == nil {
		return 0, io.ErrClosedPipe
	}
	return w.encoder.Write(p)
}

func (w *writer) Close() error {
	if w.encoder == nil {
		return nil
	}
	err := w.encoder.Close()
	if err == nil {
		w.codec.writers.Put(w.encoder)
	}
	w.encoder = nil
	return err
}

type bzip2Encoder struct{ *bzip2writer.Writer }

func (e bzip2Encoder) Reset(dst io.Writer) { _ = e.Writer.Reset(dst) } // it never fails
