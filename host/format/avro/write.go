package avro

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/table"
	"wasmr/internal/codec"
)

func init() {
	format.RegisterWriter(abi.FormatAvro, format.Writer{New: newEncoder, Described: true})
}

var writtenCodecs = map[string]string{
	"": "snappy", format.NoCodec: "null", codec.Snappy: "snappy", codec.Deflate: "deflate", codec.Zstd: "zstandard",
}

func newEncoder(out abi.Output, o format.WriteOptions) (*format.Encoder, error) {
	codecName, isKnown := writtenCodecs[o.Codec]
	if !isKnown {
		return nil, fmt.Errorf("an Avro file cannot be compressed with %q: use snappy, zstd, deflate or none", o.Codec)
	}
	e := &encoder{table: table.New(out, false)}
	root, err := new(namer).record(e.table.Columns)
	if err != nil {
		return nil, err
	}
	schema, err := root.Schema()
	if err != nil {
		return nil, fmt.Errorf("the columns cannot be written as Avro: %w", err)
	}
	return &format.Encoder{
		Encode: e.table.EachRow(e.appendRow),
		Wrap:   func(file io.Writer) (io.WriteCloser, error) { return newFileWriter(file, schema, codecName) },
		Suffix: ".avro",
	}, nil
}

// fileWriter takes records that each start with their size, in sizeSize bytes.
type fileWriter struct{ container *ocf.Writer }

const sizeSize = 4

func newFileWriter(file io.Writer, schema *avro.Schema, codecName string) (io.WriteCloser, error) {
	// The marker is not random, so that the same records give the same bytes.
	digest := sha256.Sum256([]byte(schema.String()))
	options := []ocf.WriterOpt{ocf.WithSyncMarker([markerSize]byte(digest[:]))}
	if codecName != "null" {
		packer, err := newCodec(codecName)
		if err != nil {
			return nil, err
		}
		options = append(options, ocf.WithCodec(packer))
	}
	container, err := ocf.NewWriter(file, schema, options...)
	return fileWriter{container}, err
}

func (w fileWriter) Write(records []byte) (int, error) {
	for rest := records; len(rest) > 0; {
		end := sizeSize + binary.LittleEndian.Uint32(rest)
		if _, err := w.container.Write(rest[sizeSize:end]); err != nil {
			return 0, err
		}
		rest = rest[end:]
	}
	return len(records), nil
}

func (w fileWriter) Close() error { return w.container.Close() }
