package show

import (
	"strings"
	"testing"
)

func TestEscapingDoesNotDependOnWhereWritesEnd(t *testing.T) {
	const text, want = "é\t€\r\n😀\x1b\u009b\r\xf0\x9f", "é\t€\n😀" + `\x1b\u009b\r\xf0\x9f`
	for size := 1; size <= len(text); size++ {
		var out strings.Builder
		w := &dataWriter{out: &out, before: func() {}, escaped: true}
		for start := 0; start < len(text); start += size {
			if _, err := w.Write([]byte(text[start:min(start+size, len(text))])); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil || out.String() != want {
			t.Errorf("in writes of %d bytes: %q, %v", size, &out, err)
		}
	}
}
