package codec

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"wasmr/internal/codec/bzip2"
)

// ErrTruncated says that a stream ends before its data does.
var ErrTruncated = errors.New("the compressed data is cut short")

// A decoder starts on a stream, and may reuse what it held for the last one.
type decoder func(src *source) (io.Reader, error)

// source is the stored bytes of a stream, and what its decoder shares with the Reader.
type source struct {
	*bufio.Reader
	loaded   counter
	unpacked int64   // bytes that the Reader has given out or passed over
	from     Restart // where the stream starts
	cores    int

	// spacing, if it is not 0, is the least distance between restarts, which are in order.
	spacing  int64
	restarts []Restart
}

// counter counts the bytes that are read through it.
type counter struct {
	io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	return n, err
}

// position returns how many stored bytes the decoder has taken.
func (s *source) position() int64 { return s.loaded.n - int64(s.Buffered()) }

// head returns up to n of the next bytes. An error shows again at the next read.
func (s *source) head(n int) []byte {
	head, _ := s.Peek(n)
	return head
}

func (s *source) startsWith(magic string) bool { return string(s.head(len(magic))) == magic }

// atSkippableFrame knows the frames that zstd and LZ4 pass over.
func (s *source) atSkippableFrame() bool {
	head := s.head(4)
	return len(head) == 4 && head[0]>>4 == 5 && string(head[1:]) == "\x2a\x4d\x18"
}

// Reader decompresses every member of a stream.
type Reader struct {
	data  io.Reader
	state *readerState
	codec *codec
}

// readerState is what a closed Reader leaves for the next.
type readerState struct {
	src   source
	start decoder
}

// NewReader decompresses src. If src starts as another codec's streams do, that codec reads it, as
// with the zstd and xz commands. Closing the reader does not close src.
func NewReader(name string, src io.Reader) (io.ReadCloser, error) {
	r, err := Resume(name, src, Restart{})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Resume decompresses from a place that a scan found. src starts at from.Stored.
func Resume(name string, src io.Reader, from Restart) (*Reader, error) {
	return open(name, src, source{from: from, cores: 1})
}

func open(name string, stored io.Reader, settings source) (*Reader, error) {
	head := make([]byte, HeadSize)
	n, err := io.ReadFull(stored, head)
	if err != nil && err != io.ErrUnexpectedEOF {
		return nil, truncated(err)
	}
	c, err := find(cmp.Or(settings.from.Codec, ForContent(head[:n]), name))
	if err != nil {
		return nil, err
	}
	state, ok := c.readers.Get().(*readerState)
	if !ok {
		// The buffer holds any BGZF member.
		state = &readerState{source{Reader: bufio.NewReaderSize(nil, 64<<10)}, c.newDecoder()}
	}
	src := &state.src
	settings.Reader = src.Reader
	*src = settings
	src.loaded.Reader = io.MultiReader(bytes.NewReader(head[:n]), stored)
	src.Reset(&src.loaded)
	data, err := state.start(src)
	if err != nil {
		return nil, truncated(err)
	}
	return &Reader{data, state, c}, nil
}

func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.data.Read(p)
	r.state.src.unpacked += int64(n)
	if err == io.EOF {
		return n, err
	}
	return n, truncated(err)
}

// Close keeps the reader's buffers for the next.
func (r *Reader) Close() error {
	if r.state != nil {
		r.state.src = source{Reader: r.state.src.Reader}
		r.codec.readers.Put(r.state)
		*r = Reader{}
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

func newBzip2Decoder() decoder {
	r := new(bzip2.Reader)
	return func(src *source) (io.Reader, error) {
		if src.from.Inside {
			r.Resume(src, int(src.from.Bit))
		} else {
			r.Reset(src)
		}
		r.Cores = src.cores
		r.OnBlock = func(bit int64) { src.noteRestart(Restart{Stored: bit / 8, Bit: uint8(bit % 8), Inside: true}) }
		return r, nil
	}
}
