package main

import (
	"strings"
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("text/*"))
	files := mrtest.Pairs[string, []byte](result.Output)
	if len(files) != 3 || len(result.Parts) != 1 {
		t.Fatalf("packed %d files into %d parts, want 3 into 1", len(files), len(result.Parts))
	}
	for _, f := range files {
		if string(f.Val) != sample.Read(t, strings.TrimPrefix(f.Key, sample.Dir)) {
			t.Errorf("%s holds %q", f.Key, f.Val)
		}
	}
}
