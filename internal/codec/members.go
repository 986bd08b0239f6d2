package codec

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// A member decodes one of the streams that a file may hold end to end. Read returns io.EOF at its end.
type member interface {
	io.Reader
	start(src *source) error
	// size returns the size of the next member's data, if the member states it.
	size(src *source) (_ int64, known bool)
	// discard passes over a member whose size is known.
	discard(src *source) error
}

// members reads one member after another.
type members struct {
	member member
	src    *source
	inside bool
}

func (m *members) start(src *source) (io.Reader, error) {
	m.src, m.inside = src, false
	return m, nil
}

// Read never goes on into a second member, so that the source's count of data is right at each start.
func (m *members) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if !m.inside {
			_, err = m.pass(0)
			continue
		}
		n, err = m.member.Read(p)
		if err == io.EOF {
			m.inside, err = false, nil
		}
	}
	return n, err
}

var errTrailing = errors.New("other bytes follow the compressed data")

// pass passes over the next member if it is known to have under limit bytes of data, and else enters it.
func (m *members) pass(limit int64) (passed int64, err error) {
	src := m.src
	// Tapes and block devices pad a file with zeros.
	for src.position() > 0 && src.startsWith("\x00") {
		_, _ = src.Discard(1) // it is buffered
	}
	if _, err := src.Peek(1); err != nil {
		return 0, err
	}
	isFirst := src.position() == 0
	src.noteRestart(Restart{Stored: src.position()})
	if limit > 0 {
		size, known := m.member.size(src)
		if known && size < limit {
			return size, truncated(m.member.discard(src))
		}
	}
	m.inside = true
	err = m.member.start(src)
	if !isFirst && (errors.Is(err, gzip.ErrHeader) || errors.Is(err, zlib.ErrHeader)) {
		return 0, errTrailing
	}
	return 0, truncated(err)
}

// gzipMember runs the inflater itself, since only the inflater can tell where its blocks start.
type gzipMember struct {
	src      *source
	header   gzip.Reader
	inflater io.ReadCloser
	resumed  bool
	sum      uint32
	length   uint32
}

func newGzipDecoder() decoder {
	g := new(gzipMember)
	m := &members{member: g}
	return func(src *source) (io.Reader, error) {
		m.src, m.inside = src, src.from.Inside
		if m.inside {
			from := flate.InflateCheckpoint{BitOffset: src.from.Bit, Window: src.from.History}
			g.src, g.resumed, g.inflater = src, true, flate.NewReaderOpts(src.Reader, flate.WithResumeFrom(from))
		}
		return m, nil
	}
}

func (g *gzipMember) start(src *source) error {
	g.src, g.resumed, g.sum, g.length = src, false, 0, 0
	isSmall := bgzfSize(src) > 0
	if err := g.header.Reset(src.Reader); err != nil {
		return err
	}
	inflater, reusable := g.inflater.(flate.Resetter)
	if reusable && (src.spacing == 0 || isSmall) {
		return inflater.Reset(src.Reader, nil)
	}
	if src.spacing == 0 {
		g.inflater = flate.NewReader(src.Reader)
		return nil
	}
	stored, unpacked := src.position(), src.unpacked
	g.inflater = flate.NewReaderOpts(src.Reader, flate.WithEobCallback(func(c flate.InflateCheckpoint) {
		if !c.Final {
			ahead := unpacked + c.UncompressedOffset - src.unpacked
			src.noteRestart(Restart{Stored: stored + c.CompressedOffset, Unpacked: ahead, Inside: true, Bit: c.BitOffset, History: c.Window})
		}
	}))
	return nil
}

func (g *gzipMember) Read(p []byte) (int, error) {
	n, err := g.inflater.Read(p)
	g.sum, g.length = crc32.Update(g.sum, crc32.IEEETable, p[:n]), g.length+uint32(n)
	if err != io.EOF {
		return n, err
	}
	var trailer [8]byte
	if _, err := io.ReadFull(g.src, trailer[:]); err != nil {
		return n, truncated(err)
	}
	if !g.resumed && binary.LittleEndian.Uint64(trailer[:]) != uint64(g.length)<<32|uint64(g.sum) {
		return n, gzip.ErrChecksum
	}
	return n, io.EOF
}

// bgzfSize returns the stored size of the next member if it is BGZF, which gives that in an extra field, or 0.
func bgzfSize(src *source) int {
	const flagExtra, leastSize = 4, 28
	head := src.head(18)
	if len(head) < 18 || string(head[:3]) != gzipMagic || head[3]&flagExtra == 0 || string(head[12:16]) != "BC\x02\x00" {
		return 0
	}
	return max(int(binary.LittleEndian.Uint16(head[16:]))+1, leastSize)
}

func (*gzipMember) size(src *source) (int64, bool) {
	stored := bgzfSize(src)
	member := src.head(stored)
	if stored == 0 || len(member) < stored {
		return 0, false
	}
	// An empty member is decoded, since that is the only check that its size is true.
	size := int64(binary.LittleEndian.Uint32(member[stored-4:]))
	return size, size > 0
}

func (*gzipMember) discard(src *source) error {
	_, err := src.Discard(bgzfSize(src))
	return err
}

type zlibMember struct{ io.Reader }

func newZlibDecoder() decoder { return (&members{member: new(zlibMember)}).start }

func (z *zlibMember) start(src *source) error {
	if r, ok := z.Reader.(zlib.Resetter); ok {
		return r.Reset(src.Reader, nil)
	}
	r, err := zlib.NewReader(src.Reader)
	z.Reader = r
	return err
}

func (*zlibMember) size(*source) (int64, bool) { return 0, false }
func (*zlibMember) discard(*source) error      { return errors.ErrUnsupported }
