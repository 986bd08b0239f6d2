// Package seqfile reads and writes Hadoop's SequenceFiles, version 6. Keys and values cross its API as MessagePack.
package seqfile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"wasmr/internal/codec"
)

const magic = "SEQ\x06"

// Header is the start of a file, less its metadata.
type Header struct {
	KeyClass, ValueClass string
	Codec                string // one of package codec's, or ""
	Blocks               bool   // keys and values are compressed in blocks, not each value alone
	Sync                 [16]byte
}

// SyncMark returns the bytes at which a file can be cut.
func (h Header) SyncMark() []byte { return append([]byte{0xff, 0xff, 0xff, 0xff}, h.Sync[:]...) }

const codecPackage = hadoopIO + "compress."

// codecClasses has the class that is written for a codec before any other that means the same.
var codecClasses = [][2]string{
	{codec.Deflate, "DefaultCodec"}, {codec.Deflate, "DeflateCodec"}, {codec.Gzip, "GzipCodec"}, {codec.Bzip2, "BZip2Codec"},
	{codec.Snappy, "SnappyCodec"}, {codec.LZ4, "Lz4Codec"}, {codec.Zstd, "ZStandardCodec"},
}

func appendText(dst []byte, s string) []byte { return append(appendVarint(dst, int64(len(s))), s...) }

func appendFlag(dst []byte, set bool) []byte {
	if set {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// Bytes returns the header as a file has it.
func (h Header) Bytes() []byte {
	b := appendText(appendText([]byte(magic), h.KeyClass), h.ValueClass)
	b = appendFlag(appendFlag(b, h.Codec != ""), h.Blocks)
	for _, c := range codecClasses {
		if c[0] == h.Codec {
			b = appendText(b, codecPackage+c[1])
			break
		}
	}
	return append(binary.BigEndian.AppendUint32(b, 0), h.Sync[:]...)
}

func (r *Reader) readHeader() error {
	h := &r.Header
	switch start := r.take(len(magic)); {
	case r.err != nil && r.err != errTruncated:
		return r.err
	case r.err != nil || string(start[:3]) != magic[:3]:
		return errors.New("this is not a SequenceFile (see --input-format)")
	case start[3] != magic[3]:
		return fmt.Errorf("this SequenceFile has version %d, and wasmr reads version 6", start[3])
	}
	h.KeyClass, h.ValueClass = string(r.sized()), string(r.sized())
	compressed := r.flag()
	h.Blocks = r.flag()
	if compressed {
		class := string(r.sized())
		for _, c := range codecClasses {
			if class == codecPackage+c[1] {
				h.Codec = c[0]
			}
		}
		if h.Codec == "" && r.err == nil {
			return fmt.Errorf("this SequenceFile is compressed with %.100q, which wasmr does not read", class)
		}
	} else if h.Blocks {
		r.fail(errCorrupt)
	}
	for texts := 2 * r.count(); texts > 0 && r.err == nil; texts-- {
		r.sized()
	}
	copy(h.Sync[:], r.take(len(h.Sync)))
	return r.err
}
