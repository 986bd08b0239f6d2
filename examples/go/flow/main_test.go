package main

import (
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("flow.txt"))
	sample.Expect(t, "flow", result.Text())
}

func TestEachCityHasItsPart(t *testing.T) {
	result := mrtest.Run(t, main, mrtest.Text("1 xa a 8\n1 sz a 4\n1 sh a 2\n1 bj a 1\n1 cd a 16\n"))
	for part, want := range []string{"1\t1\n", "1\t2\n", "1\t4\n", "1\t24\n"} {
		if got := result.Parts[part].Text(); got != want {
			t.Errorf("part %d is %q, want %q", part, got, want)
		}
	}
}
