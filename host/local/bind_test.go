package local

import (
	"fmt"
	"strings"
	"testing"

	"wasmr/abi"
)

func TestParamsAreTyped(t *testing.T) {
	declared := []abi.Param{{Name: "n", Type: abi.TypeInt}, {Name: "s", Type: abi.TypeString}, {Name: "b", Type: abi.TypeBool}}
	for want, texts := range map[string]map[string]string{
		"map[b:[195] n:[254] s:[163 49 61 50]]": {"n": "-2", "s": "1=2", "b": "true"},
		"type int":                              {"n": "1.5"},
		"it has: n, s, b":                       {"m": "1"},
	} {
		params, err := typeParams(declared, texts)
		if got := fmt.Sprint(params, err); !strings.Contains(got, want) {
			t.Errorf("%v: got %s, want %s", texts, got, want)
		}
	}
}
