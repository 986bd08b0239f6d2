package codec

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

func bgzf(t *testing.T, text []byte) (packed []byte) {
	f := form{writer: func(dst io.Writer) (io.WriteCloser, error) {
		w := gzip.NewWriter(dst)
		w.Extra = []byte("BC\x02\x00..")
		return w, nil
	}}
	for _, block := range append(slices.Collect(slices.Chunk(text, 60_000)), nil) {
		member := f.pack(t, block)
		binary.LittleEndian.PutUint16(member[16:], uint16(len(member)-1))
		packed = append(packed, member...)
	}
	return packed
}

func zstdFrames(t *testing.T, text []byte) (packed []byte) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	for block := range slices.Chunk(text, 150_000) {
		packed = encoder.EncodeAll(block, append(packed, "\x50\x2a\x4d\x18\x04\x00\x00\x00size"...))
	}
	return packed
}

// Each stretch of a stream must come out of the stored bytes that a scan names for it, and no others.
func TestRestarts(t *testing.T) {
	text := sample(2_200_000)
	type stream struct {
		codec            string
		packed           []byte
		indexed, restart bool
	}
	streams := map[string]stream{"bgzf": {Gzip, bgzf(t, text), true, true}, "zstd frames": {Zstd, zstdFrames(t, text), true, true}}
	for _, f := range forms() {
		if f.name != XZ {
			hasRestarts := f.name == f.codec
			streams[f.name] = stream{f.codec, append(f.pack(t, text[:1_200_000]), f.pack(t, text[1_200_000:])...), false, hasRestarts}
		}
	}
	for name, s := range streams {
		scan, err := Scan(s.codec, bytes.NewReader(s.packed), 2, 10_000)
		if err != nil || scan.Indexed(1<<20) != s.indexed {
			t.Fatalf("%s: %v, or it is wrong about its index", name, err)
		}
		var from Restart
		for start := int64(0); start < int64(len(text)); {
			size, err := scan.Skip(333_333)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			from = scan.RestartFor(start)
			r, err := Resume(s.codec, bytes.NewReader(s.packed[from.Stored:scan.Needed()]), from)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			got := make([]byte, start+size-from.Unpacked)
			_, err = io.ReadFull(r, got)
			if err != nil || !bytes.Equal(got, text[from.Unpacked:start+size]) {
				t.Fatalf("%s from %d: got other bytes, %v", name, from.Unpacked, err)
			}
			start += size
		}
		if (from.Unpacked >= 1_200_000) != s.restart {
			t.Errorf("%s: the last restart is at %d", name, from.Unpacked)
		}
	}
}
