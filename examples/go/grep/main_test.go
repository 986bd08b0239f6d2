package main

import (
	"strings"
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("text/*"), mrtest.Param("pattern", "frost|^gulls"))
	sample.Expect(t, "grep", result.Text())
}

func TestSampling(t *testing.T) {
	lines := mrtest.Text(strings.Repeat("x\n", 2000))
	result := mrtest.Run(t, main, lines, mrtest.Param("pattern", "x"), mrtest.Param("sample", "0.25"))
	if n := strings.Count(result.Text(), "x"); n < 400 || n > 600 {
		t.Errorf("kept %d lines of 2000, want about 500", n)
	}
}

func TestBadPatternIsRefused(t *testing.T) {
	_, err := mrtest.Try(main, mrtest.Text("x"), mrtest.Param("pattern", "("))
	if err == nil || !strings.Contains(err.Error(), "missing closing )") {
		t.Errorf("got %v", err)
	}
}
