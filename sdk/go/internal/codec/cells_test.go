package codec

import (
	"bytes"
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

// cellBatchOf encodes columns, given as MessagePack values, as the host might.
func cellBatchOf(columns [][][]byte, kinds []abi.CellKind) []byte {
	first, rowSize, rows := abi.CellHeadSize(len(kinds)), abi.CellRowSize(len(kinds)), len(columns[0])
	batch := bytes.Repeat([]byte{0xff}, first+rows*rowSize)
	for column, values := range columns {
		for i, value := range values {
			row := first + i*rowSize
			h, _ := abi.ReadHead(value, 0)
			cell, kind := h.N, kinds[column]&^abi.CellNullable
			if kind == abi.CellString {
				value, _ = abi.ReadString(value, 0)
			}
			if kind >= abi.CellString {
				cell, batch = abi.SpanCell(len(batch)-row, len(value)), append(batch, value...)
			}
			binary.LittleEndian.PutUint64(batch[row+abi.CellSize*column:], cell)
			if null := &batch[row+abi.CellSize*len(kinds)+column]; kind != kinds[column] {
				*null = 0
				if h.Kind == abi.KindNil {
					*null = 1
				}
			}
		}
	}
	abi.PutCellHead(batch, rows, kinds)
	return batch
}

// recordsOrErrors gives each record of a batch, or its error.
func recordsOrErrors[T any](batch []byte) (all []any) {
	slots := make([]T, 7)
	r := NewReader(unsafe.Pointer(&slots[0]), unsafe.Sizeof(slots[0]), must(For[T]()))
	r.TakesCells = true
	r.Reset(append(batch, make([]byte, ReadSlack)...)[:len(batch)])
	if IsCellBatch(batch) {
		r.MoveStrings(func(size int) []byte { return make([]byte, size, size+ReadSlack) })
	}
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

func TestBytesOfCellsDoNotShareRoom(t *testing.T) {
	type record struct{ Raw []byte }
	column := [][]byte{abi.AppendString(nil, "ab"), abi.AppendString(nil, "cd")}
	records := recordsOrErrors[record](cellBatchOf([][][]byte{column}, []abi.CellKind{abi.CellString}))
	_ = append(records[0].(record).Raw, '!')
	if got := string(records[1].(record).Raw); got != "cd" {
		t.Errorf("an append to one record made the next %q", got)
	}
}

func TestCellsReadAsRowsDo(t *testing.T) {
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

		AnyFloat, AnyFlag, AnyText abi.Value
	}
	r := rand.New(rand.NewPCG(1, 2))
	text := func() []byte { return abi.AppendString(nil, "0123456789"[:r.IntN(10)]) }
	float := func() []byte { return abi.AppendFloat(nil, r.Float64()) }
	flag := func() []byte { return abi.AppendBool(nil, r.IntN(2) == 0) }
	columns := []struct {
		kind  abi.CellKind
		value func() []byte
	}{
		{abi.CellValue, func() []byte { return []byte{0x92, 1, byte(r.IntN(100))} }},
		{abi.CellInt, func() []byte { return abi.AppendInt(nil, int64(r.Uint64())) }},
		{abi.CellInt, func() []byte { return abi.AppendInt(nil, r.Int64N(280)-140) }},
		{abi.CellUint, func() []byte { return abi.AppendUint(nil, math.MaxUint64>>r.IntN(3)) }},
		{abi.CellFloat | abi.CellNullable, float},
		{abi.CellString, text},
		{abi.CellString | abi.CellNullable, text},
		{abi.CellInt, func() []byte { return abi.AppendInt(nil, r.Int64N(1e12)-5e11) }},
		{abi.CellBool, flag},
		{abi.CellFloat | abi.CellNullable, float},
		{abi.CellBool | abi.CellNullable, flag},
		{abi.CellString | abi.CellNullable, text},
	}
	outcomes := map[string]int{}
	for range 300 {
		rows := make([][]byte, 1+r.IntN(40))
		var kinds []abi.CellKind
		var cells [][][]byte
		for _, column := range columns {
			kind, values := column.kind, make([][]byte, len(rows))
			if r.IntN(3) == 0 {
				kind = abi.CellValue | kind&abi.CellNullable
			}
			for i := range values {
				values[i] = column.value()
				if kind&abi.CellNullable != 0 && r.IntN(10) == 0 {
					values[i] = []byte{abi.NilByte}
				}
				rows[i] = append(rows[i], values[i]...)
			}
			kinds, cells = append(kinds, kind), append(cells, values)
		}
		batch := cellBatchOf(cells, kinds)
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
