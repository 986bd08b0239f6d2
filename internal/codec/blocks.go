package codec

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

// Hadoop frames snappy and LZ4 as blocks: the block's decompressed size, then chunks until that
// much has come, each after its own stored size. Sizes are big-endian 32-bit numbers. The standard
// framed forms are told apart by their magic, which as a size would be over 32 MiB.
const (
	blockSize = 192 << 10 // what is written; Hadoop's 256 KiB buffers hold it even if it grows
	maxChunk  = 32 << 20
)

var errBlock = errors.New("corrupt block")

func newLZ4Decoder() decoder {
	blocks := &blockReader{expand: func(dst, chunk []byte, most int) ([]byte, error) {
		most = min(most, 255*len(chunk))
		dst = slices.Grow(dst, most)[:most]
		n, err := lz4.UncompressBlock(chunk, dst)
		return dst[:n], err
	}}
	return func(src *source) (io.Reader, error) {
		if src.startsWith(lz4Magic) || src.startsWith(lz4LegacyMagic) || src.atSkippableFrame() {
			return lz4.NewReader(src), nil
		}
		return blocks.start(src), nil
	}
}

func newSnappyDecoder() decoder {
	blocks := &blockReader{expand: func(dst, chunk []byte, most int) ([]byte, error) {
		if n, err := s2.DecodedLen(chunk); err != nil || n > most {
			return nil, errBlock
		}
		return s2.Decode(dst, chunk)
	}}
	return func(src *source) (io.Reader, error) {
		if src.startsWith(snappyMagic) || src.startsWith(s2Magic) {
			return s2.NewReader(src), nil
		}
		return blocks.start(src), nil
	}
}

type blockReader struct {
	expand      func(dst, chunk []byte, most int) ([]byte, error)
	src         *source
	chunk, data []byte
	taken       int   // of data
	owed        int64 // by the rest of this block's chunks
}

func (r *blockReader) start(src *source) io.Reader {
	r.src, r.data, r.taken, r.owed = src, r.data[:0], 0, 0
	return r
}

func (r *blockReader) Read(p []byte) (int, error) {
	for r.taken == len(r.data) {
		if err := r.nextChunk(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.data[r.taken:])
	r.taken += n
	return n, nil
}

func (r *blockReader) nextChunk() (err error) {
	for r.owed == 0 {
		r.src.noteRestart(Restart{Stored: r.src.position()})
		r.owed, err = r.size()
		if err != nil {
			return err
		}
	}
	size, err := r.size()
	if err != nil {
		return truncated(err)
	}
	if size == 0 || size > maxChunk {
		return errBlock
	}
	r.chunk = slices.Grow(r.chunk[:0], int(size))[:size]
	if _, err := io.ReadFull(r.src, r.chunk); err != nil {
		return truncated(err)
	}
	data, err := r.expand(r.data[:0], r.chunk, int(min(r.owed, maxChunk)))
	if err != nil {
		return errBlock
	}
	r.data, r.taken = data, 0
	r.owed -= int64(len(data))
	return nil
}

func (r *blockReader) size() (int64, error) {
	var b [4]byte
	if _, err := io.ReadFull(r.src, b[:]); err != nil {
		return 0, err
	}
	return int64(binary.BigEndian.Uint32(b[:])), nil
}

func newLZ4Encoder() (encoder, error) {
	return &blockWriter{shrink: new(lz4.Compressor).CompressBlock}, nil
}

func newSnappyEncoder() (encoder, error) {
	return &blockWriter{shrink: func(data, dst []byte) (int, error) {
		return len(s2.EncodeSnappy(dst, data)), nil
	}}, nil
}

type blockWriter struct {
	shrink      func(data, dst []byte) (int, error)
	dst         io.Writer
	data, frame []byte
	started     bool
}

func (w *blockWriter) Reset(dst io.Writer) { w.dst, w.data, w.started = dst, w.data[:0], false }

func (w *blockWriter) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		take := min(len(p)-n, blockSize-len(w.data))
		w.data = append(w.data, p[n:n+take]...)
		n += take
		if len(w.data) == blockSize {
			err = w.flush()
		}
	}
	return n, err
}

func (w *blockWriter) flush() error {
	room := 8 + max(s2.MaxEncodedLen(len(w.data)), lz4.CompressBlockBound(len(w.data)))
	w.frame = slices.Grow(w.frame[:0], room)[:room]
	n, err := w.shrink(w.data, w.frame[8:])
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint32(w.frame, uint32(len(w.data)))
	binary.BigEndian.PutUint32(w.frame[4:], uint32(n))
	w.data, w.started = w.data[:0], true
	_, err = w.dst.Write(w.frame[:8+n])
	return err
}

func (w *blockWriter) Close() (err error) {
	if len(w.data) > 0 {
		return w.flush()
	}
	if !w.started {
		_, err = w.dst.Write(make([]byte, 4)) // an empty stream is one empty block
	}
	return err
}
