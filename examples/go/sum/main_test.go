package main

import (
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, mrtest.Param("last", "100000"))
	sample.Expect(t, "sum", result.Sorted())
}
