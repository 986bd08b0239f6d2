package codec

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

func sample(size int) []byte {
	rng := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for len(text) < size {
		text = fmt.Appendf(text, "user-%d\t%d\t/page/%x\n", rng.IntN(1000), rng.IntN(1e6), rng.IntN(50))
	}
	return text[:size]
}

// forms has every codec's own writer, and the standard framed forms that are only read.
type form struct {
	name, codec string
	writer      func(io.Writer) (io.WriteCloser, error)
}

func forms() []form {
	all := []form{
		{"lz4-frame", LZ4, func(w io.Writer) (io.WriteCloser, error) { return lz4.NewWriter(w), nil }},
		{"snappy-frame", Snappy, func(w io.Writer) (io.WriteCloser, error) { return s2.NewWriter(w, s2.WriterSnappyCompat()), nil }},
	}
	for _, name := range []string{Gzip, Zstd, Bzip2, LZ4, Snappy, Deflate} {
		all = append(all, form{name, name, func(w io.Writer) (io.WriteCloser, error) { return NewWriter(name, w) }})
	}
	all = append(all, form{XZ, XZ, func(w io.Writer) (io.WriteCloser, error) { return xz.WriterConfig{DictCap: 1 << 16}.NewWriter(w) }})
	return all
}

func (f form) pack(t testing.TB, data []byte) []byte {
	var out bytes.Buffer
	w, err := f.writer(&out)
	if err == nil {
		_, err = w.Write(data)
		err = errors.Join(err, w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func unpack(name string, packed []byte, dst io.Writer) error {
	r, err := NewReader(name, bytes.NewReader(packed))
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, io.LimitReader(r, 16<<20))
	return errors.Join(err, r.Close())
}

func TestMembers(t *testing.T) {
	noise := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	members := [][]byte{[]byte("a\n"), nil, sample(500_000), noise, nil}
	for _, f := range forms() {
		var packed []byte
		for _, m := range members {
			packed = append(packed, f.pack(t, m)...)
		}
		var got bytes.Buffer
		if err := unpack(f.codec, packed, &got); err != nil || !bytes.Equal(got.Bytes(), slices.Concat(members...)) {
			t.Errorf("%s: got %d bytes, %v", f.name, got.Len(), err)
		}
	}
}

func TestEmpty(t *testing.T) {
	for _, f := range forms()[2:] {
		var got bytes.Buffer
		if err := unpack(f.codec, f.pack(t, nil), &got); err != nil || got.Len() > 0 {
			t.Errorf("%s: got %q, %v", f.name, got.Bytes(), err)
		}
	}
}

func TestTruncation(t *testing.T) {
	for _, f := range forms() {
		member := f.pack(t, sample(200))
		packed := slices.Concat(member, member)
		for size := range len(packed) {
			// Framed snappy has no end mark, so its 10-byte header alone is a whole stream.
			whole := size == len(member) || f.name == "snappy-frame" && size%len(member) == 10
			if err := unpack(f.codec, packed[:size], io.Discard); (err == nil) != whole {
				t.Errorf("%s cut to %d bytes of %d: %v", f.name, size, len(packed), err)
			}
		}
	}
}

func TestWhatTheToolsAccept(t *testing.T) {
	const skippable = "\x50\x2a\x4d\x18\x02\x00\x00\x00hi"
	packed := map[string]string{}
	for _, f := range forms() {
		packed[f.name] = string(f.pack(t, []byte("a\n")))
	}
	// Python's lzma.compress made this with FORMAT_ALONE.
	alone := "\x5d\x00\x00\x80\x00\xff\xff\xff\xff\xff\xff\xff\xff\x00\x30\x82\x9c\xff\xff\xff\xff\xf0\x00\x00\x00"
	zeros := string(make([]byte, 512))
	for _, c := range []struct {
		codec, packed string
		good          bool
	}{
		{Gzip, packed[Gzip] + zeros, true}, {Bzip2, packed[Bzip2] + zeros[1:], true}, {XZ, packed[XZ] + zeros, true},
		{Zstd, skippable + packed[Zstd] + skippable, true}, {LZ4, skippable + packed["lz4-frame"], true},
		{LZ4, "\x02\x21\x4c\x18\x03\x00\x00\x00\x20a\n", true},
		{LZMA, alone, true}, {XZ, alone, true}, {LZMA, packed[XZ], true}, {Zstd, packed[Gzip], true},
		// What follows the data could be records.
		{Gzip, packed[Gzip] + zeros + "more text\n", false}, {Bzip2, packed[Bzip2] + "more text\n", false},
		{LZMA, alone + alone, false}, {LZMA, alone[:len(alone)-3], false}, {LZMA, "plain text, and enough of it\n", false},
	} {
		var got bytes.Buffer
		err := unpack(c.codec, []byte(c.packed), &got)
		if (err == nil) != c.good || c.good && got.String() != "a\n" {
			t.Errorf("%s % .20x: got %q, %v", c.codec, c.packed, got.String(), err)
		}
	}
}

func TestHadoopFraming(t *testing.T) {
	for _, c := range []struct{ codec, packed, want string }{
		{Snappy, "0000000400000006040c610a620a", "a\nb\n"},
		{LZ4, "000000040000000540610a620a", "a\nb\n"},
		{LZ4, "00000004" + "0000000320610a" + "0000000320620a" + "00000000", "a\nb\n"},
	} {
		packed, _ := hex.DecodeString(c.packed)
		var got bytes.Buffer
		if err := unpack(c.codec, packed, &got); err != nil || got.String() != c.want {
			t.Errorf("%s: got %q, %v", c.packed, got.String(), err)
		}
	}
}

func TestNames(t *testing.T) {
	if ForPath("dir.gz/a.TXT.Bz2") != Bzip2 || ForPath("dir.gz/a") != "" || Suffix(Zstd) != ".zst" || Check("xz") == nil {
		t.Error("a name is mistaken")
	}
}

// FuzzRead checks that any bytes end without a panic, and that the reader is sound when it is reused.
func FuzzRead(f *testing.F) {
	all, text := forms(), sample(100)
	var good [][]byte
	for i, form := range all {
		good = append(good, form.pack(f, text))
		f.Add(good[i], uint8(i))
	}
	f.Fuzz(func(t *testing.T, packed []byte, which uint8) {
		i := int(which) % len(all)
		_ = unpack(all[i].codec, packed, io.Discard)
		var got bytes.Buffer
		if err := unpack(all[i].codec, good[i], &got); err != nil || !bytes.Equal(got.Bytes(), text) {
			t.Fatalf("the next stream gives %q, %v", got.Bytes(), err)
		}
	})
}

func BenchmarkCodec(b *testing.B) {
	text := sample(4 << 20)
	for _, f := range forms() {
		packed := f.pack(b, text)
		b.Run("read/"+f.name, func(b *testing.B) {
			for b.SetBytes(int64(len(text))); b.Loop(); {
				if err := unpack(f.codec, packed, io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run("write/"+f.name, func(b *testing.B) {
			for b.SetBytes(int64(len(text))); b.Loop(); {
				f.pack(b, text)
			}
		})
	}
}

// Hadoop 3.4.2 wrote this file, and randomized its block because the text is so repetitive.
func TestRandomizedBzip2(t *testing.T) {
	packed, err := os.ReadFile("testdata/randomized.bz2")
	if err != nil || packed[14]&0x80 == 0 {
		t.Fatalf("no randomized block: %v", err)
	}
	var got bytes.Buffer
	if err := unpack(Bzip2, packed, &got); err != nil || !bytes.Equal(got.Bytes(), bytes.Repeat([]byte("ab\n"), 100_000)) {
		t.Errorf("got %d bytes, %v", got.Len(), err)
	}
}

// Where a format has checksums, a flipped bit either fails or changes nothing.
func TestCorruption(t *testing.T) {
	text := append(sample(300), make([]byte, 600)...)
	for _, f := range forms() {
		if f.name == LZ4 || f.name == Snappy || f.name == "snappy-frame" { // which can mark a chunk as padding
			continue
		}
		packed := f.pack(t, text)
		for bit := range 8 * len(packed) {
			var got bytes.Buffer
			packed[bit/8] ^= 1 << (bit % 8)
			if unpack(f.codec, packed, &got) == nil && !bytes.Equal(got.Bytes(), text) {
				t.Errorf("%s: flipping bit %d gave other data and no error", f.name, bit)
			}
			packed[bit/8] ^= 1 << (bit % 8)
		}
	}
}
