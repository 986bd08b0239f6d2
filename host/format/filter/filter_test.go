package filter

import (
	"slices"
	"testing"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/vector"
)

// texts is a batch of one column of strings.
type texts []string

func (column texts) Vector(int) (*vector.Vector, error) {
	entries := &vector.Entries{Kind: vector.Strings}
	for _, text := range column {
		entries.Add(append(entries.Data, text...))
	}
	return &vector.Vector{Entries: entries}, nil
}

func decimal(units int64, scale int) abi.Value {
	return logical.Tagged{Ext: abi.ExtDecimal, N: abi.Widen(units), Scale: scale}.Append(nil)
}

func TestTextComparesExactlyWithALongNumber(t *testing.T) {
	long, large := decimal(1234567890123456701, 2), abi.Value(abi.AppendInt(nil, 1<<60))
	batch := texts{"12345678901234567.01", "12345678901234567.02", "1152921504606846976", "0.125"}
	for _, c := range []struct {
		values []abi.Value
		want   []byte
	}{
		{[]abi.Value{long}, []byte{1, 0, 0, 0}},
		{[]abi.Value{long, large}, []byte{1, 0, 1, 0}},
		{[]abi.Value{large, decimal(125, 3), long}, []byte{1, 0, 1, 1}},
	} {
		in := abi.Input{Where: []abi.Condition{{Op: abi.OpIn, Column: "amount", Values: c.values}}}
		f, err := New(in, []abi.Field{{Name: "amount", Type: abi.TypeString}})
		if err != nil {
			t.Fatal(err)
		}
		got, err := f.Apply(batch, len(batch))
		if err != nil || f.MayRefuse() || !slices.Equal(got, c.want) {
			t.Errorf("in % x: got %v and %v, and refusals: %t; want %v", c.values, got, err, f.MayRefuse(), c.want)
		}
	}
}
