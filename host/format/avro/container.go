package avro

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/internal/codec"
)

// A file is a header and then blocks, and each of those ends with the file's own marker. A block
// starts with its count of records and its stored size.
const (
	magic      = "Obj\x01"
	markerSize = 16
	maxHeader  = 16 << 20
	maxBlock   = 2 * abi.MaxRecord
)

var errCutShort = errors.New("the Avro file is cut short")

type header struct {
	stored  []byte
	columns []*node
	codec   string
}

func (h *header) marker() []byte { return h.stored[len(h.stored)-markerSize:] }

// readHeader reads the header that src starts with.
func readHeader(src io.ReaderAt, size int64) (*header, error) {
	for guess := int64(16 << 10); ; guess *= 8 {
		data := make([]byte, min(guess, size))
		if n, err := src.ReadAt(data, 0); n < len(data) {
			return nil, err
		}
		h, err := parseHeader(data)
		if err != errCutShort || guess >= min(size, maxHeader) {
			return h, err
		}
	}
}

func parseHeader(data []byte) (*header, error) {
	if !bytes.HasPrefix(data, []byte(magic)) {
		return nil, errors.New("this is not an Avro container file (see --input-format)")
	}
	d, text := decoder{data: data[len(magic):]}, primitives["bytes"]
	entries := d.appendItems(nil, newGroup(abi.TypeMap, asMap, []*node{&text, &text}))
	d.take(markerSize)
	if d.err != nil {
		return nil, errCutShort
	}
	metadata := map[string]string{}
	for _, i := abi.ReadHead(entries, 0); i < len(entries); {
		var name, value []byte
		name, i = abi.ReadString(entries, i)
		value, i = abi.ReadString(entries, i)
		metadata[string(name)] = string(value)
	}
	schema, err := avro.Parse(metadata["avro.schema"], avro.WithLaxNames(nil))
	if err != nil {
		return nil, fmt.Errorf("its Avro schema: %w", err)
	}
	h := &header{stored: data[:len(data)-len(d.data)], codec: cmp.Or(metadata["avro.codec"], "null")}
	h.columns, err = columnsOf(schema)
	return h, err
}

// cut ends each piece at the first marker past its size. Every piece has the header as its layout.
func cut(_ abi.Input, src *format.Source, size int64, yield func(format.Piece) error) error {
	h, err := readHeader(src.Stored, src.Length)
	if err != nil {
		return err
	}
	if h.codec != "null" {
		size /= format.Expansion
	}
	layout, window := slices.Clone(h.stored), make([]byte, 128<<10)
	for start := int64(len(h.stored)); start < src.Length; {
		end, err := afterMarker(src, h.marker(), start+size, window)
		if err == nil {
			err = yield(format.Piece{Base: start, Offset: src.Offset + start, Length: end - start, Layout: layout})
		}
		if err != nil {
			return err
		}
		start = end
	}
	return nil
}

// afterMarker returns the end of the first marker from offset on, or that of the file.
func afterMarker(src *format.Source, marker []byte, offset int64, window []byte) (int64, error) {
	for ; offset < src.Length; offset += int64(len(window) - markerSize) {
		data := window[:min(int64(len(window)), src.Length-offset)]
		if n, err := src.Stored.ReadAt(data, offset); n < len(data) {
			return 0, err
		}
		if at := bytes.Index(data, marker); at >= 0 {
			return offset + int64(at+markerSize), nil
		}
	}
	return src.Length, nil
}

// blocks reads the blocks of a piece.
type blocks struct {
	*header
	src interface {
		io.Reader
		io.ByteReader
	}
	offset   int64 // in the piece, of the next block
	unpacker ocf.Codec
	buf      []byte
}

// next returns a block's count of records and its bytes, unpacked, or io.EOF.
func (b *blocks) next() (records int64, data []byte, err error) {
	if records, err = binary.ReadVarint(b.src); err == io.EOF {
		return 0, nil, io.EOF
	}
	var size int64
	if err == nil {
		size, err = binary.ReadVarint(b.src)
	}
	if err == nil && (records < 0 || size < 0 || size > maxBlock) {
		return 0, nil, fmt.Errorf("%w, or has a block of more than %d MiB", errCorrupt, maxBlock>>20)
	}
	if err == nil {
		b.buf = slices.Grow(b.buf[:0], int(size)+markerSize)[:size+markerSize]
		_, err = io.ReadFull(b.src, b.buf)
	}
	switch {
	case err == io.EOF || err == io.ErrUnexpectedEOF:
		return 0, nil, errCutShort
	case err != nil:
		return 0, nil, err
	case !bytes.Equal(b.buf[size:], b.marker()):
		return 0, nil, errCorrupt
	}
	b.offset += int64(len(binary.AppendVarint(binary.AppendVarint(nil, records), size)) + len(b.buf))
	data, err = b.unpack(b.buf[:size])
	return records, data, err
}

func (b *blocks) unpack(stored []byte) (data []byte, err error) {
	switch b.codec {
	case "null":
		return stored, nil
	case codec.Bzip2, "xz":
		data, err = unpackStream(b.codec, stored)
	default:
		if b.unpacker == nil {
			if b.unpacker, err = newCodec(b.codec); err != nil {
				return nil, err
			}
		}
		data, err = b.unpacker.(ocf.BoundedDecompressor).DecompressBounded(stored, maxBlock)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errCorrupt, err)
	}
	return data, nil
}

func unpackStream(name string, stored []byte) ([]byte, error) {
	r, err := codec.NewReader(name, bytes.NewReader(stored))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, maxBlock+1))
	if len(data) > maxBlock {
		err = fmt.Errorf("a block unpacks to more than %d MiB", maxBlock>>20)
	}
	return data, errors.Join(err, r.Close())
}

// newCodec returns one of the library's codecs, by the name that files use.
func newCodec(name string) (ocf.Codec, error) {
	switch name {
	case "deflate":
		return ocf.DeflateCodec(flate.DefaultCompression), nil
	case "snappy":
		return ocf.SnappyCodec(), nil
	case "zstandard":
		return ocf.ZstdCodec(nil, nil)
	}
	return nil, fmt.Errorf("the Avro codec %q cannot be read", name)
}
