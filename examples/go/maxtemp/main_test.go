package main

import (
	"strings"
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("weather.txt"))
	sample.Expect(t, "maxtemp", result.Sorted())
	if missing, suspect := result.Counter("skipped", "missing"), result.Counter("skipped", "suspect"); missing != 2 || suspect != 3 {
		t.Errorf("skipped %d missing and %d suspect readings, want 2 and 3", missing, suspect)
	}
}

func TestShortRecordIsBad(t *testing.T) {
	_, err := mrtest.Try(main, mrtest.Text("0000900010\n"))
	if err == nil || !strings.Contains(err.Error(), "at least 93 bytes") {
		t.Errorf("got %v", err)
	}
}
