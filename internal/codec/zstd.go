package codec

import (
	"io"

	"github.com/klauspost/compress/zstd"
)

// zstdMember gives the library one frame at a time, since it does not tell where frames end.
type zstdMember struct {
	*zstd.Decoder
	frame zstdFrame
}

func newZstdDecoder() decoder { return (&members{member: new(zstdMember)}).start }

func (z *zstdMember) start(src *source) (err error) {
	if z.Decoder == nil {
		z.Decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	}
	if err == nil {
		err = z.frame.start(src)
	}
	if err != nil {
		return err
	}
	return z.Reset(&z.frame)
}

// size looks past a small skippable frame, such as pzstd puts before each frame of data.
func (*zstdMember) size(src *source) (int64, bool) {
	const lookahead = 64
	var h zstd.Header
	head := src.head(lookahead)
	if h.Decode(head) != nil {
		return 0, false
	}
	if h.Skippable {
		next := h.HeaderSize + int(h.SkippableSize)
		return 0, next < len(head) && h.Decode(head[next:]) == nil && h.HasFCS
	}
	return int64(h.FrameContentSize), h.HasFCS && int64(h.FrameContentSize) > 0
}

func (z *zstdMember) discard(src *source) error {
	if err := z.frame.start(src); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, &z.frame)
	return err
}

// zstdFrame reads the stored bytes of one frame: a header, then blocks, each after 3 bytes that give
// its size and say whether it is the last, and then perhaps a checksum (RFC 8878, section 3.1).
type zstdFrame struct {
	src         *source
	left        int64 // up to the next block, or to the end
	last        bool
	hasChecksum bool
}

func (f *zstdFrame) start(src *source) error {
	var h zstd.Header
	if err := h.Decode(src.head(zstd.HeaderMaxSize)); err != nil {
		return err
	}
	*f = zstdFrame{src, int64(h.HeaderSize) + int64(h.SkippableSize), h.Skippable, h.HasCheckSum}
	return nil
}

func (f *zstdFrame) Read(p []byte) (int, error) {
	if f.left == 0 && f.last {
		return 0, io.EOF
	}
	if f.left == 0 {
		if err := f.startBlock(); err != nil {
			return 0, truncated(err)
		}
	}
	n, err := f.src.Read(p[:min(int64(len(p)), f.left)])
	f.left -= int64(n)
	return n, truncated(err)
}

func (f *zstdFrame) startBlock() error {
	const headerSize, checksumSize, repeatedByte = 3, 4, 1
	head, err := f.src.Peek(headerSize)
	if err != nil {
		return err
	}
	header := int64(head[0]) | int64(head[1])<<8 | int64(head[2])<<16
	kind, size := header>>1&3, header>>3
	if kind == repeatedByte {
		size = 1
	}
	f.left, f.last = headerSize+size, header&1 == 1
	if f.last && f.hasChecksum {
		f.left += checksumSize
	}
	return nil
}
