package cat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

var suffixes = map[string]string{
	".parquet": abi.FormatParquet, ".avro": abi.FormatAvro,
	".csv": abi.FormatCSV, ".tsv": abi.FormatTSV, ".jsonl": abi.FormatJSONL, ".ndjson": abi.FormatJSONL,
}

// Detect returns the format of each file: the given one, or else what its suffix or its first bytes say.
func Detect(ctx context.Context, files []storage.File, given string) ([]string, error) {
	formats := make([]string, len(files))
	var unnamed []int
	for i, file := range files {
		name := strings.ToLower(input.NameOf(file))
		if codec.ForPath(name) != "" {
			name = strings.TrimSuffix(name, path.Ext(name))
		}
		if formats[i] = given; given == "" {
			formats[i] = suffixes[path.Ext(name)]
		}
		if formats[i] == "" {
			unnamed = append(unnamed, i)
		}
	}
	err := storage.ForEach(ctx, storage.RequestsAtOnce, unnamed, func(ctx context.Context, i int) error {
		head, err := readHead(ctx, files[i])
		if err != nil {
			return fmt.Errorf("%s: %w", input.NameOf(files[i]), err)
		}
		formats[i] = formatOf(head)
		return nil
	})
	return formats, err
}

func readHead(ctx context.Context, file storage.File) ([]byte, error) {
	const headSize = 8
	content, err := open(ctx, file)
	if err != nil {
		return nil, err
	}
	head, err := io.ReadAll(io.LimitReader(content, headSize))
	return head, errors.Join(err, content.Close())
}

func formatOf(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("SEQ\x06")):
		return abi.FormatSequenceFile
	case bytes.HasPrefix(head, []byte("Obj\x01")):
		return abi.FormatAvro
	case bytes.HasPrefix(head, []byte("PAR1\x15")):
		return abi.FormatParquet
	case (bytes.HasPrefix(head, []byte("PAR1")) || bytes.HasPrefix(head, []byte("PARE"))) && bytes.Contains(head, []byte{0}):
		return abi.FormatParquet // an encrypted page starts with its size
	case bytes.HasPrefix(head, []byte{abi.PairByte}): // no UTF-8 starts so
		return abi.FormatMsgpack
	}
	return abi.FormatText
}

// content is a file's bytes, unpacked.
type content struct {
	io.ReadCloser
	stored io.Closer
}

func (c content) Close() error { return errors.Join(c.ReadCloser.Close(), c.stored.Close()) }

func open(ctx context.Context, file storage.File) (io.ReadCloser, error) {
	stored, err := storage.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	unpacked := io.NopCloser(io.NewSectionReader(stored, 0, file.Size))
	if name := codec.ForPath(input.NameOf(file)); name != "" && file.Size > 0 {
		if unpacked, err = codec.NewReader(name, unpacked); err != nil {
			return nil, errors.Join(err, stored.Close())
		}
	}
	return content{unpacked, stored}, nil
}
