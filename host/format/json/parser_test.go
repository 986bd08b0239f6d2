package json

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
)

// FuzzAgainstStandardLibrary checks that both accept the same texts, and find the same values in them.
func FuzzAgainstStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,null,true,false],"b\u00e9":"\ud83d\ude00\ud83d \"\\\/\b"}`, ` [ ] `, `[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17]`,
		`[1,]`, `{"a" 1}`, `01`, `1.`, `-`, `1e`, `"\x"`, `"\u+123"`, "\"a long text with a \t in it\"", `nul`, `[}`, `{,}`, "1\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if !utf8.Valid(text) || len(text) > maxSkipDepth || bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity")) {
			return
		}
		var p parser
		p.Reset(text, 0)
		if p.Skip(); (p.End() == nil) != json.Valid(text) {
			t.Fatalf("Skip says %v", p.End())
		}
		p.Reset(text, 0)
		packed := p.Append(nil, abi.MaxDepth)
		if _, syntax := p.End().(*syntaxError); syntax && json.Valid(text) || p.End() == nil && !json.Valid(text) {
			t.Fatalf("Append says %v", p.End())
		}
		if p.End() != nil {
			return
		}
		var value, got, want any
		if err := msgpack.Unmarshal(packed, &value); err != nil {
			t.Fatal(err)
		}
		again, _ := json.Marshal(value) // through JSON again, so that all numbers are floats
		if json.Unmarshal(again, &got) != nil || json.Unmarshal(text, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
