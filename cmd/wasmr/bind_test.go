package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"wasmr/abi"
)

func TestInputsAreBoundByName(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("year=2020", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ declared, args, want string }{
		{"in", "", "[in:[-]]"},
		{"in", "a in=b", "[in:[a b]]"},
		{"in", "year=2020/part year=*/part data/k=v s3://b/k=v", "[in:[year=2020/part year=*/part data/k=v s3://b/k=v]]"},
		{"in", "users=a", `no input "users"`},
		{"in", "- in=-", "only once"},
		{"in", "in=", "empty path"},
		{"x y", "y=b=c x=a", "[x:[a] y:[b=c]]"},
		{"x y", "x=a b", "several inputs (x, y)"},
		{"x y", "x=a", "-i y=PATH"},
	} {
		var manifest abi.Manifest
		for name := range strings.FieldsSeq(c.declared) {
			manifest.Inputs = append(manifest.Inputs, abi.Input{Name: name, Format: abi.FormatLines})
		}
		bound, err := (&jobArgs{inputs: strings.Fields(c.args), hasStdin: true}).bind(&manifest)
		if got := fmt.Sprint(bound.Paths, err); !strings.Contains(got, c.want) {
			t.Errorf("%q for %q: got %s, want %s", c.args, c.declared, got, c.want)
		}
	}
}
