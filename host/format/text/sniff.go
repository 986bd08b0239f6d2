package text

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"

	"wasmr/internal/codec"
)

// HeadSize is how much of a file's start tells whether it is text, and in which charset.
const HeadSize = 512

// binaryKinds are files that a text format would turn into nonsense. No text starts like them.
var binaryKinds = []struct {
	at           int
	magic, cause string
}{
	{0, "\x1f\x9d\x90", "data from the compress command: unpack it first"},
	{0, "LZIP\x01", "lzip data: unpack it first"},
	{0, "\x89LZO\x00", "LZO data: unpack it first"},
	{1, "\x2a\x4d\x18\x04\x00\x00\x00", "zstd data: end its name in .zst, or unpack it"},
	{0, "7z\xbc\xaf\x27\x1c", "a 7z archive: unpack it first"},
	{0, "Rar!\x1a\x07", "a RAR archive: unpack it first"},
	{0, "PK\x03\x04", "a zip archive or a spreadsheet: unpack it, or save it as CSV"},
	{0, "\xd0\xcf\x11\xe0", "an Office document: save it as CSV or plain text"},
	{0, "PAR1\x15", "a Parquet file: read it with --input-format parquet"},
	{0, "SEQ\x06", "a SequenceFile: read it with --input-format sequencefile"},
	{0, "Obj\x01", "an Avro file: read it with --input-format avro"},
	{0, "ARROW1\x00", "an Arrow file: save it as Parquet"},
	{257, "ustar\x00", "a tar archive: unpack it first"},
	{257, "ustar  \x00", "a tar archive: unpack it first"},
	{0, "\xff\xfe\x00\x00", "UTF-32: save it as UTF-8"},
	{0, "\x00\x00\xfe\xff", "UTF-32: save it as UTF-8"},
}

func notText(what string) error { return errors.New("the job reads text, and this is " + what) }

// refuseBinary refuses a file whose name or first bytes show that it is not text.
func refuseBinary(name string, head []byte) error {
	if packed := codec.ForContent(head); packed != "" {
		return notText(fmt.Sprintf("%s data: end its name in %s, or unpack it", packed, codec.Suffix(packed)))
	}
	for _, kind := range binaryKinds {
		if bytes.HasPrefix(head[min(kind.at, len(head)):], []byte(kind.magic)) {
			return notText(kind.cause)
		}
	}
	// An encrypted page starts with its length, in four bytes of which some are zero.
	isParquet := bytes.HasPrefix(head, []byte("PARE")) || bytes.HasPrefix(head, []byte("PAR1"))
	if isParquet && bytes.IndexByte(head[:min(len(head), 8)], 0) >= 0 {
		return notText("an encrypted Parquet file, which wasmr does not read")
	}
	if codec.ForPath(name) != "" {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	switch ext := strings.ToLower(path.Ext(name)); {
	case len(head) == 0:
	case ext == ".msgpack":
		return errMessagePack
	case ext == ".parquet" || ext == ".orc":
		return notText(fmt.Sprintf("a %s file (see --input-format)", ext))
	case ext == ".br" || ext == ".lzo_deflate":
		return notText(fmt.Sprintf("a %s file: unpack it first", ext))
	}
	return nil
}

var errMessagePack = notText("MessagePack: read it with --input-format msgpack, or print it with wasmr cat")

// refuseUnlikeText refuses a file of no stated charset whose first bytes are unlike text in one.
func refuseUnlikeText(head []byte, mayHoldZeros bool) error {
	const asTheyAre = "--encoding utf-8 to take its bytes as they are"
	// MessagePack has no magic, but wasmr's own starts with a pair, and UTF-8 cannot start so.
	if len(head) > 1 && head[0] == 0x92 && head[1] >= 0x80 {
		return errMessagePack
	}
	if charset := unmarkedUTF16(head); charset != "" && !mayHoldZeros {
		return fmt.Errorf("this looks like UTF-16 with no byte order mark: give --encoding %s, or %s", charset, asTheyAre)
	}
	if looksRandom(head) {
		return errors.New("the job reads text, and this looks compressed or encrypted: end its name in its codec's suffix, or give " + asTheyAre)
	}
	return nil
}

// unmarkedUTF16 looks for Latin letters with a zero byte beside each.
func unmarkedUTF16(head []byte) (charset string) {
	head = head[:min(len(head), 64)]
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	for side, name := range []string{"utf-16be", "utf-16le"} {
		if zeros[side] > max(1, len(head)/4) && zeros[1-side] == 0 {
			return name
		}
	}
	return ""
}

// looksRandom reports whether head has many different control characters and many different bytes
// over 127. Text, in any charset but UTF-16, has few of the first.
func looksRandom(head []byte) bool {
	var seen [256]bool
	var controls, highs int
	for _, c := range head {
		switch {
		case seen[c]:
		case c < ' ':
			controls++
		case c > 127:
			highs++
		}
		seen[c] = true
	}
	return controls >= 16 && highs >= 32
}
