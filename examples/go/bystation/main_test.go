package main

import (
	"strings"
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("weather.txt"))
	want := map[string]string{}
	for line := range strings.Lines(sample.Read(t, "weather.txt")) {
		want[line[4:15]+"/"+line[15:19]] += line
	}
	if len(result.Named) != len(want) || result.Text() != "" {
		t.Errorf("wrote %d folders and %q, want only %d folders", len(result.Named), result.Text(), len(want))
	}
	for path, lines := range want {
		if got := result.Named[path].Text(); got != lines {
			t.Errorf("%s holds\n%swant\n%s", path, got, lines)
		}
	}
}
