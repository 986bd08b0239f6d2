package main

import (
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("links.txt"))
	sample.Expect(t, "pagerank", result.Sorted())
}

func TestStopsOnceRanksSettle(t *testing.T) {
	// Each rank in a ring starts at its final value.
	if n := mrtest.Run(t, main, mrtest.Text("a b\nb a\n"), mrtest.Param("rounds", "100000")).Counter("pagerank", "moved"); n != 0 {
		t.Errorf("%d ranks moved", n)
	}
}
