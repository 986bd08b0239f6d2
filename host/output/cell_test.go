package output

import (
	"bytes"
	"testing"

	formats "wasmr/host/format"
)

// A record in the middle of a batch is read by words, and one at its end by bytes.
func TestEveryByteAtEveryPlace(t *testing.T) {
	for _, name := range []string{"csv", "jsonl", "parquet"} {
		f, err := newEncoder(as(name, wordCount), formats.WriteOptions{})
		must(t, err)
		last := batch("a word that is long enough to be read past", 1)
		tail, _, err := f.Encode(nil, last)
		must(t, err)
		for _, size := range []int{1, 7, 8, 9, 16, 17, 33} {
			for i := range size * 256 {
				word := bytes.Repeat([]byte("w"), size)
				word[i/256] = byte(i)
				record := batch(string(word), i)
				want, _, wantErr := f.Encode(nil, record)
				got, _, err := f.Encode(make([]byte, 0, 256), append(record, last...))
				if (err == nil) != (wantErr == nil) || err == nil && string(got) != string(want)+string(tail) {
					t.Fatalf("%s of %q: got %q, %v; alone it is %q, %v", name, word, got, err, want, wantErr)
				}
			}
		}
	}
}
