package main

import (
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("text/*"), mrtest.Param("n", "5"))
	sample.Expect(t, "topn", result.Text())
}
