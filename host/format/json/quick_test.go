package json

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"wasmr/abi"
	"wasmr/host/format/text/window"
)

var scalars = strings.Fields(`1 -2.5 40.25 0 "3" "" "é" null true false 1e2 1.234 -Infinity "a\"\n" 2147483648 -2147483649 -0 -0.0 0.00001
	123456789012345.6 1234567890123456 12345678901234567 0.1234567890123456789012345678901234 123456789012345678901234567890123456 "2024-03-09"
	01 -01 1. - .5 1..2 1.2.3 1E2 9: nul tru falsy "\x" " [1 1,"n":2 ] }`)

type lineMaker struct {
	*rand.Rand
	space string
	wild  int // one value in so many is of any kind
}

func (m lineMaker) value(f abi.Field, depth int) string {
	if m.IntN(m.wild) == 0 {
		f = abi.Field{Type: []abi.Type{abi.TypeList, abi.TypeTuple, abi.TypeAny, abi.TypeAny, abi.TypeAny}[m.IntN(5)], Fields: []abi.Field{{Name: "n"}}}
	}
	var items []string
	switch {
	case f.Type == abi.TypeList && depth < 4:
		for range m.IntN([]int{4, 4, 20}[m.IntN(3)]) {
			items = append(items, m.value(f.Fields[0], depth+1))
		}
		return "[" + strings.Join(items, ","+m.space) + "]"
	case f.Type == abi.TypeTuple && depth < 4:
		for _, inner := range append(f.Fields, abi.Field{Name: "a name that is longer than a vector"}, abi.Field{Name: "x", Type: f.Type}) {
			if m.IntN(8) > 0 {
				items = append(items, `"`+inner.Name+`":`+m.space+m.value(inner, depth+1))
			}
		}
		if m.IntN(3) == 0 {
			m.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		}
		return "{" + strings.Join(items, ","+m.space) + "}"
	case f.Type == abi.TypeString:
		return `"` + strings.Repeat("x", m.IntN(1<<m.IntN(10))) + `"`
	case f.Type == abi.TypeBool:
		return scalars[7+m.IntN(3)]
	case f.Type == abi.TypeAny:
		return scalars[m.IntN(len(scalars))]
	}
	return scalars[m.IntN(5)]
}

// The quick way must give the bytes that encode does, or refuse, and encode must take only JSON.
func TestQuickLinesMatchEncode(t *testing.T) {
	item := abi.Field{Type: abi.TypeTuple, Fields: []abi.Field{{Name: "s", Type: abi.TypeString}, {Name: "n", Type: abi.TypeDecimal, Scale: 2, Optional: true}}}
	root := abi.Field{Type: abi.TypeTuple, Fields: []abi.Field{
		{Name: "f", Type: abi.TypeFloat, Optional: true}, {Name: "items", Type: abi.TypeList, Fields: []abi.Field{item}},
		{Name: "b", Type: abi.TypeBool, Optional: true}, {Name: "gone", Type: abi.TypeNil}, {Name: "any", Optional: true},
		{Name: "u", Type: abi.TypeDecimal, Scale: 3, Precision: 12, Optional: true},
		{Name: "grid", Type: abi.TypeList, Optional: true, Fields: []abi.Field{{Type: abi.TypeList, Fields: []abi.Field{{Type: abi.TypeFloat, Optional: true}}}}},
	}}
	rng := rand.New(rand.NewPCG(5, 6))
	quick, plain, taken := newLineReader(root.Fields, decoder{}), newLineReader(root.Fields, decoder{}), 0
	buffer := make([]byte, 1<<16)
	for range 20_000 {
		maker := lineMaker{rng, []string{"", "", " ", "  "}[rng.IntN(4)], 2 << rng.IntN(7)}
		text := maker.value(root, 0)
		if rng.IntN(10) == 0 {
			text = text[:rng.IntN(len(text))] + text[rng.IntN(len(text)):]
		}
		if !utf8.ValidString(text) {
			continue
		}
		// What follows a line must not complete it.
		line := []byte(text + strings.Repeat([]string{"\n", "}", `"`, "1", "]"}[rng.IntN(5)], window.Slack))[:len(text)]
		want, wantErr := plain.encode(nil, line)
		room := []int{len(buffer) - 1, len(line) + rng.IntN(300)}[rng.IntN(2)] % len(buffer)
		buffer[room] = 0xee
		got, err := quick.encodeValid(buffer[:0:room], line)
		switch {
		case buffer[room] != 0xee:
			t.Fatalf("%s: wrote past its room", line)
		case wantErr == nil && !json.Valid(line) && !strings.Contains(text, "Infinity"):
			t.Fatalf("%s is taken for JSON", line)
		case err == nil && (wantErr != nil || !bytes.Equal(widen(got), widen(want))):
			t.Fatalf("%s: got % x, want % x, %v", line, got, want, wantErr)
		case err == nil:
			taken++
		}
	}
	if taken < 5000 {
		t.Errorf("only %d lines went the quick way", taken)
	}
}

// widen spells each value in one way.
func widen(values []byte) (same []byte) {
	for i := 0; i < len(values); {
		h, body := abi.ReadHead(values, i)
		same, i = abi.AppendUint(append(same, byte(h.Kind)), h.N), body
		if h.Kind == abi.KindString || h.Kind == abi.KindExt {
			i += int(h.N)
			same = append(same, values[body:i]...)
		}
	}
	return same
}
