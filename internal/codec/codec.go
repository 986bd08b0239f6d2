// Package codec reads and writes compressed streams. Each stream works in bounded memory, and closing
// one keeps its buffers for the next.
package codec

import (
	"fmt"
	"path"
	"strings"
	"sync"
)

// The codecs. XZ and LZMA are only read.
const (
	Gzip    = "gzip"
	Zstd    = "zstd"
	Bzip2   = "bzip2"
	LZ4     = "lz4"
	Snappy  = "snappy"
	Deflate = "deflate" // zlib, as in Hadoop
	XZ      = "xz"
	LZMA    = "lzma"
)

// How streams start.
const (
	gzipMagic      = "\x1f\x8b\x08"
	zstdMagic      = "\x28\xb5\x2f\xfd"
	lz4Magic       = "\x04\x22\x4d\x18"
	lz4LegacyMagic = "\x02\x21\x4c\x18"
	snappyMagic    = "\xff\x06\x00\x00sNaPpY"
	s2Magic        = "\xff\x06\x00\x00S2sTwO"
	xzMagic        = "\xfd7zXZ\x00"
	lzmaMagic      = "\x5d\x00\x00" // not a true magic, but the settings that every preset has
)

// maxWindow is the most history that a stream may ask its reader to keep. `zstd --long` asks for this much.
const maxWindow = 128 << 20

type codec struct {
	name             string
	suffixes         []string // the first is the one written
	magics           []string // no text starts so
	newDecoder       func() decoder
	newEncoder       func() (encoder, error)
	readers, writers sync.Pool
}

var codecs = []*codec{
	{name: Gzip, suffixes: []string{".gz", ".gzip", ".bgz", ".bgzf"}, magics: []string{gzipMagic}, newDecoder: newGzipDecoder, newEncoder: newGzipEncoder},
	{name: Zstd, suffixes: []string{".zst", ".zstd"}, magics: []string{zstdMagic}, newDecoder: newZstdDecoder, newEncoder: newZstdEncoder},
	{name: Bzip2, suffixes: []string{".bz2", ".bzip2"}, newDecoder: newBzip2Decoder, newEncoder: newBzip2Encoder},
	{name: LZ4, suffixes: []string{".lz4"}, magics: []string{lz4Magic, lz4LegacyMagic}, newDecoder: newLZ4Decoder, newEncoder: newLZ4Encoder},
	{name: Snappy, suffixes: []string{".snappy", ".sz"}, magics: []string{snappyMagic, s2Magic}, newDecoder: newSnappyDecoder, newEncoder: newSnappyEncoder},
	{name: Deflate, suffixes: []string{".deflate", ".zz"}, magics: []string{"\x78\x01", "\x78\x9c"}, newDecoder: newZlibDecoder, newEncoder: newZlibEncoder},
	{name: XZ, suffixes: []string{".xz"}, magics: []string{xzMagic}, newDecoder: newXZDecoder},
	{name: LZMA, suffixes: []string{".lzma"}, magics: []string{lzmaMagic}, newDecoder: newLZMADecoder},
}

func find(name string) (*codec, error) {
	for _, c := range codecs {
		if c.name == name {
			return c, nil
		}
	}
	return nil, fmt.Errorf("unknown codec %q: use gzip, zstd, bzip2, lz4, snappy or deflate", name)
}

func findWritable(name string) (*codec, error) {
	c, err := find(name)
	if err == nil && c.newEncoder == nil {
		return nil, fmt.Errorf("%s is read but not written: use gzip, zstd, bzip2, lz4, snappy or deflate", name)
	}
	return c, err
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

// HeadSize is how many of a stream's first bytes ForContent looks at.
const HeadSize = 10

// ForContent returns the codec whose streams start as head does, or "". Hadoop's blocks have no such start.
func ForContent(head []byte) string {
	text := string(head[:min(len(head), HeadSize)])
	if strings.HasPrefix(text, "BZh") && strings.HasSuffix(text, "1AY&SY") {
		return Bzip2
	}
	for _, c := range codecs {
		for _, magic := range c.magics {
			if strings.HasPrefix(text, magic) {
				return c.name
			}
		}
	}
	return ""
}

// Suffix returns the ending of a codec's files, such as ".gz", or "" if there is no such codec.
func Suffix(name string) string {
	c, err := find(name)
	if err != nil {
		return ""
	}
	return c.suffixes[0]
}

// Check reports whether a codec of this name can be written.
func Check(name string) error {
	_, err := findWritable(name)
	return err
}
