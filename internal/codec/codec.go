// Package codec reads and writes compressed streams. Each stream works in bounded memory, and closing
// one keeps its buffers for the next.
package codec

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"

	bzip2writer "github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"wasmr/internal/codec/bzip2"
)

// The codecs.
const (
	Gzip    = "gzip"
	Zstd    = "zstd"
	Bzip2   = "bzip2"
	LZ4     = "lz4"
	Snappy  = "snappy"
	Deflate = "deflate" // zlib, as in Hadoop
)

// maxWindow is the most history that a stream may ask its reader to keep. `zstd --long` asks for this much.
const maxWindow = 128 << 20

// A decoder starts on a stream, and may reuse what it held for the last one.
type decoder func(src *bufio.Reader) (io.Reader, error)

// An encoder is a writer that can start again.
type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
}

type codec struct {
	name             string
	suffixes         []string // the first is the one written
	newDecoder       func() decoder
	newEncoder       func() (encoder, error)
	readers, writers sync.Pool
}

var codecs = []*codec{
	{name: Gzip, suffixes: []string{".gz", ".gzip", ".bgz"}, newDecoder: newGzipDecoder,
		newEncoder: func() (encoder, error) { return gzip.NewWriter(nil), nil }},
	{name: Zstd, suffixes: []string{".zst", ".zstd"}, newDecoder: newZstdDecoder,
		newEncoder: func() (encoder, error) {
			return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
		}},
	{name: Bzip2, suffixes: []string{".bz2", ".bzip2"}, newDecoder: newBzip2Decoder,
		newEncoder: func() (encoder, error) {
			w, err := bzip2writer.NewWriter(nil, nil)
			return bzip2Encoder{w}, err
		}},
	{name: LZ4, suffixes: []string{".lz4"}, newDecoder: newLZ4Decoder, newEncoder: newLZ4Encoder},
	{name: Snappy, suffixes: []string{".snappy", ".sz"}, newDecoder: newSnappyDecoder, newEncoder: newSnappyEncoder},
	{name: Deflate, suffixes: []string{".deflate", ".zz"}, newDecoder: newZlibDecoder,
		newEncoder: func() (encoder, error) { return zlib.NewWriter(nil), nil }},
}

func find(name string) (*codec, error) {
	for _, c := range codecs {
		if c.name == name {
			return c, nil
		}
	}
	return nil, fmt.Errorf("unknown codec %q: use gzip, zstd, bzip2, lz4, snappy or deflate", name)
}

// ForPath returns the codec that a file's suffix names, in any case, or "".
func ForPath(name string) string {
	ext := path.Ext(name)
	for _, c := range codecs {
		for _, suffix := range c.suffixes {
			if strings.EqualFold(ext, suffix) {
				return c.name
			}
		}
	}
	return ""
}

// Suffix returns the ending of a codec's files, such as ".gz", or "" if there is no such codec.
func Suffix(name string) string {
	if c, err := find(name); err == nil {
		return c.suffixes[0]
	}
	return ""
}

// Check reports whether there is a codec of this name.
func Check(name string) error {
	_, err := find(name)
	return err
}

// ErrTruncated says that a stream ends before its data does.
var ErrTruncated = errors.New("the compressed data is cut short")

// NewReader decompresses every member of src. Closing it does not close src.
func NewReader(name string, src io.Reader) (io.ReadCloser, error) {
	return NewParallelReader(name, src, 1)
}

// NewParallelReader is NewReader on up to so many cores. Only bzip2 can use more than one.
func NewParallelReader(name string, src io.Reader, cores int) (io.ReadCloser, error) {
	c, err := find(name)
	if err != nil {
		return nil, err
	}
	state, ok := c.readers.Get().(*readerState)
	if !ok {
		state = &readerState{bufio.NewReaderSize(nil, 64<<10), c.newDecoder()}
	}
	state.src.Reset(src)
	var data io.Reader
	if _, err = state.src.Peek(1); err == nil {
		data, err = state.start(state.src)
	}
	if err != nil {
		return nil, truncated(err)
	}
	if blocks, ok := data.(*bzip2.Reader); ok {
		blocks.Cores = cores
	}
	return &reader{data, state, c}, nil
}

type readerState struct {
	src   *bufio.Reader
	start decoder
}

type reader struct {
	data  io.Reader
	state *readerState
	codec *codec
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.data.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, truncated(err)
}

func (r *reader) Close() error {
	if r.state != nil {
		r.state.src.Reset(nil)
		r.codec.readers.Put(r.state)
		*r = reader{}
	}
	return nil
}

// truncated is for errors from places where a stream may not end.
func truncated(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return ErrTruncated
	}
	return err
}

// NewWriter compresses into dst. Close ends the stream, and does not close dst.
func NewWriter(name string, dst io.Writer) (io.WriteCloser, error) {
	c, err := find(name)
	if err != nil {
		return nil, err
	}
	e, ok := c.writers.Get().(encoder)
	if !ok {
		if e, err = c.newEncoder(); err != nil {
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

func newGzipDecoder() decoder {
	var r gzip.Reader
	m := &members{Reader: &r, restart: func(src *bufio.Reader) error {
		defer r.Multistream(false)
		return r.Reset(src)
	}}
	return m.start
}

func newZlibDecoder() decoder {
	m := new(members)
	m.restart = func(src *bufio.Reader) error {
		if r, ok := m.Reader.(zlib.Resetter); ok {
			return r.Reset(src, nil)
		}
		r, err := zlib.NewReader(src)
		m.Reader = r
		return err
	}
	return m.start
}

func newBzip2Decoder() decoder {
	r := new(bzip2.Reader)
	return func(src *bufio.Reader) (io.Reader, error) {
		r.Reset(src)
		return r, nil
	}
}

func newZstdDecoder() decoder {
	r, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	return func(src *bufio.Reader) (io.Reader, error) {
		if err != nil {
			return nil, err
		}
		return r, r.Reset(src)
	}
}

// members reads concatenated streams with a library reader that stops after one.
type members struct {
	io.Reader
	src     *bufio.Reader
	restart func(*bufio.Reader) error
}

func (m *members) start(src *bufio.Reader) (io.Reader, error) {
	m.src = src
	return m, m.restart(src)
}

func (m *members) Read(p []byte) (n int, err error) {
	for {
		if n, err = m.Reader.Read(p); err != io.EOF {
			return n, err
		}
		if _, err = m.src.Peek(1); err != nil {
			return n, err
		}
		if err = m.restart(m.src); err != nil || n > 0 {
			return n, truncated(err)
		}
	}
}
