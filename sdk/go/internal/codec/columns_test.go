package codec

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
	"unsafe"

	"wasmr/abi"
)

// vectorOf encodes a column, given as MessagePack values, as the host might.
func vectorOf(values [][]byte, encoding int) []byte {
	var nulls, first, ends, text []byte
	hasNull := false
	for i, value := range values {
		h, _ := abi.ReadHead(value, 0)
		s, _ := abi.ReadString(value, 0)
		nulls = append(nulls, 0)
		if h.Kind == abi.KindNil {
			nulls[i], hasNull = 1, true
		}
		switch encoding {
		case abi.VectorValues:
			first = append(first, value...)
		case abi.VectorFixed:
			first = binary.LittleEndian.AppendUint64(first, h.N)
		case abi.VectorDictionary: // the entries are the rows, backwards
			first = binary.LittleEndian.AppendUint32(first, uint32(len(values)-1-i))
			s, _ = abi.ReadString(values[len(values)-1-i], 0)
		}
		text = append(text, s...)
		ends = binary.LittleEndian.AppendUint32(ends, uint32(len(text)))
	}
	parts := [][][]byte{{first}, {first}, {ends, text}, {first, ends, text}}[encoding]
	b := abi.AppendInt(abi.AppendArray(nil, 2+len(parts)), int64(encoding))
	if hasNull {
		b = abi.AppendString(b, nulls)
	} else {
		b = append(b, abi.NilByte)
	}
	for _, part := range parts {
		b = abi.AppendString(b, part)
	}
	return b
}

// recordsOrErrors gives each record of a batch, or its error.
func recordsOrErrors[T any](batch []byte) (all []any) {
	slots := make([]T, 7)
	r := NewReader(unsafe.Pointer(&slots[0]), unsafe.Sizeof(slots[0]), must(For[T]()))
	r.TakesColumns = true
	r.Reset(append(batch, make([]byte, ReadSlack)...)[:len(batch)])
	for !r.Done() {
		n, err := r.Read(0, len(slots))
		for _, record := range slots[:n] {
			all = append(all, record)
		}
		if err != nil {
			all[len(all)-1] = "bad"
		}
	}
	return all
}

func TestColumnsReadAsRowsDo(t *testing.T) {
	type record struct {
		List   []int64
		ID     int64
		Narrow int8
		Big    uint64
		Ratio  *float64
		Name   string
		Note   *string
		At     time.Time `mr:"unit=ms"`
		Flag   bool
	}
	r := rand.New(rand.NewPCG(1, 2))
	text := func() []byte { return abi.AppendString(nil, "0123456789"[:r.IntN(10)]) }
	fixed, texts := []int{abi.VectorValues, abi.VectorFixed}, []int{abi.VectorValues, abi.VectorStrings, abi.VectorDictionary}
	columns := []struct {
		encodings []int
		value     func() []byte
	}{
		{fixed[:1], func() []byte { return []byte{0x92, 1, byte(r.IntN(100))} }},
		{fixed, func() []byte { return abi.AppendInt(nil, int64(r.Uint64())) }},
		{fixed, func() []byte { return abi.AppendInt(nil, r.Int64N(280)-140) }},
		{fixed, func() []byte { return abi.AppendUint(nil, math.MaxUint64>>r.IntN(3)) }},
		{fixed, func() []byte { return abi.AppendFloat(nil, r.Float64()) }},
		{texts, text},
		{texts, text},
		{fixed, func() []byte { return abi.AppendInt(nil, r.Int64N(1e12)-5e11) }},
		{fixed, func() []byte { return abi.AppendBool(nil, r.IntN(2) == 0) }},
	}
	outcomes := map[string]int{}
	for range 300 {
		rows := make([][]byte, 1+r.IntN(40))
		batch := abi.AppendArray(abi.AppendInt(abi.AppendMap(nil, 1), int64(len(rows))), len(columns))
		for _, column := range columns {
			values, withNulls := make([][]byte, len(rows)), r.IntN(3) == 0
			for i := range values {
				values[i] = column.value()
				if withNulls && r.IntN(10) == 0 {
					values[i] = []byte{abi.NilByte}
				}
				rows[i] = append(rows[i], values[i]...)
			}
			batch = append(batch, vectorOf(values, column.encodings[r.IntN(len(column.encodings))])...)
		}
		var byRows []byte
		for _, row := range rows {
			byRows = append(abi.AppendArray(byRows, len(columns)), row...)
		}
		got, want := recordsOrErrors[record](batch), recordsOrErrors[record](byRows)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("\n got %v\nwant %v", got, want)
		}
		for _, outcome := range got {
			outcomes[fmt.Sprintf("%T", outcome)]++
		}
	}
	if len(outcomes) != 2 {
		t.Errorf("want both good and bad records, got %v", outcomes)
	}
}
