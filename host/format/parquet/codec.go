package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	parquetgzip "github.com/parquet-go/parquet-go/compress/gzip"
	parquetlz4 "github.com/parquet-go/parquet-go/compress/lz4"
	parquetzstd "github.com/parquet-go/parquet-go/compress/zstd"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"wasmr/host/format"
	"wasmr/host/format/parquet/snappy"
	"wasmr/internal/codec"
)

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true)) // it fails only for a bad option
	return d
})

// unpack fills dst exactly. The library's codecs do not know the size, and grow without limit on damaged pages.
func unpack(with meta.CompressionCodec, dst, src []byte) error {
	var whole bool
	switch with {
	case meta.Snappy:
		whole = snappy.Decode(dst, src)
	case meta.Zstd:
		out, err := zstdDecoder().DecodeAll(src, dst[:0])
		whole = err == nil && len(out) == len(dst)
	case meta.Gzip:
		r, err := gzip.NewReader(bytes.NewReader(src))
		whole = err == nil && readExactly(dst, r)
	case meta.Brotli:
		whole = readExactly(dst, brotli.NewReader(bytes.NewReader(src)))
	case meta.Lz4: // some writers frame it as Hadoop does, and some do not
		whole = unpackHadoopLZ4(dst, src) || unpackLZ4(dst, src)
	case meta.Lz4Raw:
		whole = unpackLZ4(dst, src)
	default:
		return fmt.Errorf("the Parquet codec %s (%d) cannot be read", with, with)
	}
	if !whole {
		return fmt.Errorf("%w: a page cannot be unpacked", errCorrupt)
	}
	return nil
}

func readExactly(dst []byte, r io.Reader) bool {
	if _, err := io.ReadFull(r, dst); err != nil {
		return false
	}
	_, err := io.ReadFull(r, make([]byte, 1)) // the end is where a checksum is tested
	return err == io.EOF
}

func unpackLZ4(dst, src []byte) bool {
	n, err := lz4.UncompressBlock(src, dst)
	return err == nil && n == len(dst)
}

// unpackHadoopLZ4 reads blocks that each start with their unpacked and their stored size.
func unpackHadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		unpacked, stored := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		src = src[8:]
		if unpacked > len(dst) || stored > len(src) || !unpackLZ4(dst[:unpacked], src[:stored]) {
			return false
		}
		dst, src = dst[unpacked:], src[stored:]
	}
	return len(src) == 0 && len(dst) == 0
}

var writtenCodecs = map[string]meta.CompressionCodec{
	"": meta.Snappy, format.NoCodec: meta.Uncompressed,
	codec.Snappy: meta.Snappy, codec.Gzip: meta.Gzip, codec.Zstd: meta.Zstd, codec.LZ4: meta.Lz4Raw,
}

var (
	gzipPacker = &parquetgzip.Codec{Level: parquetgzip.DefaultCompression}
	zstdPacker = &parquetzstd.Codec{Level: parquetzstd.DefaultLevel}
	lz4Packer  = &parquetlz4.Codec{Level: parquetlz4.Fastest}
)

// pack returns src compressed, in the memory of buf.
func pack(with meta.CompressionCodec, buf, src []byte) ([]byte, error) {
	switch with {
	case meta.Snappy: // at the level that other writers use, where the library takes a slower one
		return s2.EncodeSnappy(buf[:cap(buf)], src), nil
	case meta.Gzip:
		return gzipPacker.Encode(buf[:0], src)
	case meta.Zstd:
		return zstdPacker.Encode(buf[:0], src)
	case meta.Lz4Raw:
		return lz4Packer.Encode(buf[:0], src)
	}
	return append(buf[:0], src...), nil
}
