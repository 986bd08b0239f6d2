package codec

import (
	"bytes"
	"fmt"
	"io"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// xzSource is the stored bytes of xz streams. The library takes io.EOF in a block's header for the
// end of the file, so this gives that only after a footer, to the read that looks for padding.
type xzSource struct {
	io.Reader
	last [2]byte // bytes that were read, other than padding
}

func (s *xzSource) Read(p []byte) (int, error) {
	const footerMagic, paddingSize = "YZ", 4
	n, err := s.Reader.Read(p)
	data := bytes.TrimRight(p[:n], "\x00")
	for _, c := range data[max(0, len(data)-2):] {
		s.last = [2]byte{s.last[1], c}
	}
	if err == io.EOF && (string(s.last[:]) != footerMagic || len(p) != paddingSize) {
		err = ErrTruncated
	}
	return n, err
}

func newXZDecoder() decoder {
	return func(src *source) (io.Reader, error) {
		if xzDictionary(src.head(1<<10)) > maxWindow {
			return nil, fmt.Errorf("xz: the dictionary is over the limit of %d MiB", maxWindow>>20)
		}
		return xz.ReaderConfig{DictCap: lzma.MinDictCap}.NewReader(&xzSource{Reader: src})
	}
}

// xzDictionary returns the size of the first block's dictionary, which the library allocates with no limit.
func xzDictionary(head []byte) int64 {
	const lzma2Filter = "\x21\x01"
	if len(head) <= xz.HeaderLen || head[xz.HeaderLen] == 0 {
		return 0
	}
	// The filter comes last in the block's header, before any padding and a checksum.
	block := head[xz.HeaderLen:]
	block = block[:min(len(block), 4*int(block[0]))]
	at := bytes.LastIndex(block, []byte(lzma2Filter)) + len(lzma2Filter)
	if at < len(lzma2Filter) || at == len(block) {
		return 0
	}
	size, _ := lzma.DecodeDictCap(block[at]) // the library reports a bad one
	return size
}

// lzmaReader reads the one stream that such a file has, and refuses whatever follows it.
type lzmaReader struct {
	*lzma.Reader
	src *source
}

func newLZMADecoder() decoder {
	return func(src *source) (io.Reader, error) {
		r, err := lzma.ReaderConfig{DictCap: maxWindow}.NewReader(src.Reader)
		return lzmaReader{r, src}, err
	}
}

func (r lzmaReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err == io.EOF && len(r.src.head(1)) > 0 {
		err = errTrailing
	}
	return n, err
}
