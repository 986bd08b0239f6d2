package main

import (
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("sales.csv"), sample.Data("countries.tsv").As("countries"))
	sample.Expect(t, "enrich", result.Text())
	unmatched := mrtest.Pairs[string, Sale](result.Named["unmatched"])
	if len(unmatched) != 2 || unmatched[0].Key != "A103" || unmatched[1].Val.Country != "ZZ" {
		t.Errorf("unmatched orders are %v", unmatched)
	}
}
