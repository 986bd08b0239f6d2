package table

import (
	"slices"
	"testing"

	"wasmr/abi"
)

func TestSpreadTuplesAreGathered(t *testing.T) {
	number := func(name string) abi.Field { return abi.Field{Name: name, Type: abi.TypeInt} }
	corner := abi.Field{Name: "corner", Type: abi.TypeTuple, Optional: true, Fields: []abi.Field{number("x"), number("")}}
	declared := []abi.Field{number("box_size"), {Name: "box", Type: abi.TypeTuple, Fields: []abi.Field{corner, number("size")}}}
	written := New(abi.Output{Key: abi.Field{Type: abi.TypeTuple, Fields: declared}, Value: abi.Field{Type: abi.TypeNil}}, true)
	has := func(name string) bool {
		return slices.ContainsFunc(written.Columns, func(f abi.Field) bool { return f.Name == name })
	}
	g := NewGatherer(declared, has)
	same := func(a, b abi.Field) bool { return a.Name == b.Name && a.Optional == b.Optional }
	if g == nil || !slices.EqualFunc(g.Columns, written.Columns, same) || NewGatherer(written.Columns, has) != nil {
		t.Fatalf("%+v would be read from %+v", g, written.Columns)
	}
	for row, want := range map[string]string{
		"\x94\x01\x02\x03\x04": "\x92\x01\x92\x92\x02\x03\x04",
		"\x94\x01\xc0\xc0\x04": "\x92\x01\x92\xc0\x04",
	} {
		if got := g.Append(nil, []byte(row)); string(got) != want {
			t.Errorf("got %x, want %x", got, want)
		}
	}
}
