package job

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
		{"in", "", "[[-]]"},
		{"in", "a in=b", "[[a b]]"},
		{"in", "year=2020/part year=*/part data/k=v s3://b/k=v", "[[year=2020/part year=*/part data/k=v s3://b/k=v]]"},
		{"in", "users=a", `no input "users"`},
		{"in", "- in=-", "only once"},
		{"in", "in=", "empty path"},
		{"x y", "y=b=c x=a", "[[a] [b=c]]"},
		{"x y", "x=a b", "several inputs (x, y)"},
		{"x y", "x=a", "-i y=PATH"},
	} {
		var manifest abi.Manifest
		for name := range strings.FieldsSeq(c.declared) {
			manifest.Inputs = append(manifest.Inputs, abi.Input{Name: name, Format: abi.FormatLines})
		}
		paths, err := bindInputs(&manifest, strings.Fields(c.args), true)
		if got := fmt.Sprint(paths, err); !strings.Contains(got, c.want) {
			t.Errorf("%q for %q: got %s, want %s", c.args, c.declared, got, c.want)
		}
	}
}

func TestParamsAreTyped(t *testing.T) {
	declared := []abi.Param{{Name: "n", Type: abi.TypeInt}, {Name: "s", Type: abi.TypeString}, {Name: "b", Type: abi.TypeBool}}
	for args, want := range map[string]string{
		"n=1 n=-2 s=1=2 b=true": "map[b:[195] n:[254] s:[163 49 61 50]]",
		"n=1.5":                 "type int",
		"m=1":                   "it has: n, s, b",
		"n":                     "KEY=VALUE",
	} {
		params, err := parseParams(declared, strings.Fields(args))
		if got := fmt.Sprint(params, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}
