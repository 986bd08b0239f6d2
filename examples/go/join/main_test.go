package main

import (
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("orders.tsv").As("orders"), sample.Data("customers.tsv").As("customers"))
	sample.Expect(t, "join", result.Sorted())
}
