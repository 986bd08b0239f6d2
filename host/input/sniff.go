package input

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"wasmr/internal/codec"
)

const sniffSize = 64

// binaryKinds are files that a text format would turn into nonsense. No text starts like them.
var binaryKinds = []struct {
	at           int
	magic, cause string
}{
	{0, "\x1f\x8b\x08", "gzip data: end its name in .gz, or unpack it"},
	{0, "\x28\xb5\x2f\xfd", "zstd data: end its name in .zst, or unpack it"},
	{4, "1AY&SY", "bzip2 data: end its name in .bz2, or unpack it"},
	{0, "\x04\x22\x4d\x18", "LZ4 data: end its name in .lz4, or unpack it"},
	{0, "\xff\x06\x00\x00sNaPpY", "snappy data: end its name in .snappy, or unpack it"},
	{0, "\x78\x9c", "deflate data: end its name in .deflate, or unpack it"},
	{0, "\xfd7zXZ\x00", "xz data: unpack it first"},
	{0, "PK\x03\x04", "a zip archive or a spreadsheet: unpack it, or save it as CSV"},
	{0, "\xd0\xcf\x11\xe0", "an Office document: save it as CSV or plain text"},
	{0, "PAR1\x15", "a Parquet file: read it with --input-format parquet"},
	{0, "SEQ\x06", "a SequenceFile: read it with --input-format sequencefile"},
	{0, "Obj\x01", "an Avro file, which wasmr does not read"},
	{257, "ustar\x00", "a tar archive: unpack it first"},
	{257, "ustar  \x00", "a tar archive: unpack it first"},
	{0, "\xff\xfe\x00\x00", "UTF-32: save it as UTF-8"},
	{0, "\x00\x00\xfe\xff", "UTF-32: save it as UTF-8"},
}

func refuseBinary(name string, head []byte, isUTF8 bool) error {
	for _, kind := range binaryKinds {
		if end := kind.at + len(kind.magic); end <= len(head) && string(head[kind.at:end]) == kind.magic {
			return errors.New("the job reads text, and this is " + kind.cause)
		}
	}
	if codec.ForPath(name) != "" {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	// MessagePack has no magic, but wasmr's own starts with a pair, and UTF-8 cannot start so.
	switch ext := strings.ToLower(path.Ext(name)); {
	case len(head) == 0:
	case ext == ".msgpack" || isUTF8 && len(head) > 1 && head[0] == 0x92 && head[1] >= 0x80:
		return errors.New("the job reads text, and this is MessagePack: read it with --input-format msgpack, or print it with wasmr cat")
	case ext == ".parquet" || ext == ".orc":
		return fmt.Errorf("the job reads text, and this is a %s file (see --input-format)", ext)
	}
	return nil
}

// refuseUnmarkedUTF16 looks for Latin letters with a zero byte beside each.
func refuseUnmarkedUTF16(head []byte) error {
	head = head[:min(len(head), sniffSize)]
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	for side, name := range []string{"utf-16be", "utf-16le"} {
		if zeros[side] > max(1, len(head)/4) && zeros[1-side] == 0 {
			return fmt.Errorf("this looks like UTF-16 with no byte order mark: give --encoding %s, or --encoding utf-8 to take its bytes as they are", name)
		}
	}
	return nil
}

func findEncoding(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(name)
	if err != nil || e == encoding.Replacement {
		return nil, fmt.Errorf("unknown encoding %q: use a name such as utf-16le, windows-1252 or shift_jis", name)
	}
	return e, nil
}
