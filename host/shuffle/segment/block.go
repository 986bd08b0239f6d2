package segment

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"wasmr/abi"
	"wasmr/internal/overcopy"
)

// A block is a header and the bytes of whole records.
//
//	u32 CRC-32C of all that follows | u32 stored size | u32 raw size | u32 records | u8 codec
//
// The codec has the flag unsorted if the block holds keyed records that are still to be sorted.
const (
	headerSize = 17
	blockSize  = 64 << 10
	maxBlock   = blockSize + 3*abi.MaxRecord // escaping can double a key

	// Slack follows every buffer of records, so that hot loops can load whole words past a key's end.
	Slack = overcopy.Size
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type header struct {
	sum                  uint32
	stored, raw, records int
	codec                codec
	unsorted             bool
}

const unsorted = 0x80

func parseHeader(b []byte) header {
	le := binary.LittleEndian
	return header{le.Uint32(b), int(le.Uint32(b[4:])), int(le.Uint32(b[8:])), int(le.Uint32(b[12:])), codec(b[16] &^ unsorted), b[16]&unsorted != 0}
}

// seal fills in the header at the start of block.
func seal(block []byte, raw, records int, c codec, flags byte) {
	le := binary.LittleEndian
	le.PutUint32(block[4:], uint32(len(block)-headerSize))
	le.PutUint32(block[8:], uint32(raw))
	le.PutUint32(block[12:], uint32(records))
	block[16] = byte(c) | flags
	le.PutUint32(block, crc32.Checksum(block[4:], castagnoli))
}

type codec byte

const (
	codecNone codec = iota
	codecS2
	codecZstd
)

// CheckCodec refuses a name that Create does not know.
func CheckCodec(name string) error {
	_, err := codecNamed(name)
	return err
}

func codecNamed(name string) (codec, error) {
	switch name {
	case "", "none":
		return codecNone, nil
	case "s2":
		return codecS2, nil
	case "zstd":
		return codecZstd, nil
	}
	return 0, fmt.Errorf("unknown spill codec %q: use none, s2 or zstd", name)
}

// The options are constant and valid, so the constructors cannot fail.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(4*blockSize))
		return e
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		return d
	})
)

func (c codec) compress(scratch, raw []byte) []byte {
	if c == codecZstd {
		return zstdEncoder().EncodeAll(raw, scratch[:0])
	}
	return s2.Encode(scratch[:cap(scratch)], raw) //nolint:staticcheck // its successor would be one more library, for blocks that no job keeps
}

// decompress reports whether stored held exactly len(raw) bytes.
func (c codec) decompress(raw, stored []byte) bool {
	if c == codecZstd {
		out, err := zstdDecoder().DecodeAll(stored, raw[:0])
		return err == nil && len(out) == len(raw)
	}
	if n, err := s2.DecodedLen(stored); c != codecS2 || err != nil || n != len(raw) {
		return false
	}
	_, err := s2.Decode(raw, stored)
	return err == nil
}
