// Package sample gives the examples' tests the files under examples/data.
package sample

import (
	"os"
	"testing"

	"wasmr/sdk/go/mrtest"
)

// Dir is the directory of the sample data, from that of an example.
const Dir = "../../data/"

// Data returns the sample files that match a pattern.
func Data(pattern string) *mrtest.Data { return mrtest.Glob(Dir + pattern) }

// Read returns the content of a sample file.
func Read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(Dir + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// Expect fails the test unless got is the example's expected result.
func Expect(t *testing.T, example, got string) {
	t.Helper()
	if want := Read(t, "expected/"+example+".txt"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
