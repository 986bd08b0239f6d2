package main

import (
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("documents.jsonl"))
	sample.Expect(t, "dedup", result.Sorted())
	if got, want := result.Named["removed"].Sorted(), "d3\td1\nd6\td2\nd7\td1\n"; got != want {
		t.Errorf("removed %q, want %q", got, want)
	}
}
