package codec

import (
	"io"
	"slices"

	"wasmr/internal/codec/bzip2"
)

// Restart is a place from which a stream can be decompressed without the bytes before it: a member
// or frame, a block of bzip2 or of Hadoop's, or a deflate block together with the history that it
// may refer to. The zero value is the start of the stream.
type Restart struct {
	Codec    string `msgpack:"codec,omitempty"`    // as the stream's start showed
	Stored   int64  `msgpack:"stored,omitempty"`   // the offset in the compressed stream
	Unpacked int64  `msgpack:"unpacked,omitempty"` // the offset in its data
	Inside   bool   `msgpack:"inside,omitempty"`   // of a member, whose checksum is then left to the scan
	Bit      uint8  `msgpack:"bit,omitempty"`      // how many bits of the first byte come before it
	History  []byte `msgpack:"history,omitempty"`
}

// Scan is NewReader, and also notes restarts that are at least spacing bytes of data apart.
// bzip2 is decoded on up to so many cores.
func Scan(name string, src io.Reader, cores int, spacing int64) (*Reader, error) {
	return open(name, src, source{cores: cores, spacing: max(spacing, 1), restarts: []Restart{{}}})
}

// noteRestart takes a restart whose Unpacked counts from the data that has been given out.
func (s *source) noteRestart(r Restart) {
	r.Unpacked += s.unpacked
	if s.spacing > 0 && r.Unpacked >= s.restarts[len(s.restarts)-1].Unpacked+s.spacing {
		r.History = slices.Clone(r.History)
		s.restarts = append(s.restarts, r)
	}
}

// RestartFor returns the last restart of a scan that is not past an offset in the data, and forgets
// those before it.
func (r *Reader) RestartFor(offset int64) Restart {
	src := &r.state.src
	passed := 0
	for passed+1 < len(src.restarts) && src.restarts[passed+1].Unpacked <= offset {
		passed++
	}
	src.restarts = slices.Delete(src.restarts, 0, passed)
	restart := src.restarts[0]
	restart.Codec = r.codec.name
	return restart
}

// Needed returns how many stored bytes it takes to decompress the data that has been read.
func (r *Reader) Needed() int64 {
	src := &r.state.src
	if blocks, ok := r.data.(*bzip2.Reader); ok {
		return min(blocks.Needed(), src.loaded.n)
	}
	return src.loaded.n
}

// Indexed reports whether the stream starts with a member that states its size, and that is smaller
// than size. Skip passes over such members without decompressing them. Call it before reading.
func (r *Reader) Indexed(size int64) bool {
	m, ok := r.data.(*members)
	if !ok {
		return false
	}
	stated, known := m.member.size(m.src)
	return known && stated < size
}

// Skip passes over n bytes of data, or all that are left, and returns how many that was.
func (r *Reader) Skip(n int64) (skipped int64, err error) {
	scratch := make([]byte, min(n, 64<<10))
	m, _ := r.data.(*members)
	for skipped < n && err == nil {
		var size int64
		if m != nil && !m.inside {
			size, err = m.pass(n - skipped)
			r.state.src.unpacked += size
		} else {
			var read int
			read, err = r.Read(scratch[:min(n-skipped, int64(len(scratch)))])
			size = int64(read)
		}
		skipped += size
	}
	if err == io.EOF {
		return skipped, nil
	}
	return skipped, err
}
