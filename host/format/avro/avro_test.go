package avro

import (
	"bytes"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"wasmr/abi"
	ft "wasmr/host/format/internal/formattest"
)

func libraryFile(t *testing.T, schema string, records []any, options ...ocf.WriterOpt) []byte {
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, avro.MustParse(schema), options...)
	ft.Must(t, err)
	for _, record := range records {
		ft.Must(t, w.Encode(record))
	}
	ft.Must(t, w.Close())
	return file.Bytes()
}

type object = map[string]any

func TestEveryKindOfType(t *testing.T) {
	const schema = `{"type": "record", "name": "Sale", "namespace": "shop", "fields": [
		{"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["OPEN", "PAID"]}},
		{"name": "before", "type": ["State", "null"]},
		{"name": "price", "type": {"type": "fixed", "name": "Money", "size": 5, "logicalType": "decimal", "precision": 9, "scale": 2}},
		{"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
		{"name": "id", "type": {"type": "fixed", "name": "Id", "size": 16, "logicalType": "uuid"}},
		{"name": "either", "type": ["null", {"type": "int", "logicalType": "date"}, "boolean"]},
		{"name": "tags", "type": {"type": "map", "values": {"type": "array", "items": "float"}}}]}`
	day := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	file := libraryFile(t, schema, []any{
		object{"state": "PAID", "before": "OPEN", "price": big.NewRat(-1234, 100), "at": day, "id": [16]byte{15: 1}, "either": day, "tags": object{"a": []float32{0.5}}},
		object{"state": "OPEN", "before": nil, "price": new(big.Rat), "at": day, "id": [16]byte{}, "either": true, "tags": object{}},
	})
	got, err := ft.Read(file, abi.Input{Format: abi.FormatAvro}, ft.Options{})
	ft.Must(t, err)
	ft.Equal(t, got.Rows, []string{
		`{"state" "PAID" "before" "OPEN" "price" <-12.34> "at" <2024-02-29T00:00:00+00:00> "id" "00000000-0000-0000-0000-000000000001" "either" <2024-02-29> "tags" {"a" [` + ft.ShowFloat(0.5) + `]}}`,
		`{"state" "OPEN" "before" nil "price" <0.00> "at" <2024-02-29T00:00:00+00:00> "id" "00000000-0000-0000-0000-000000000000" "either" 1 "tags" {}}`,
	})
}

func TestPiecesHaveEveryRecordOnce(t *testing.T) {
	var records []any
	var want []string
	for i := range 3000 {
		records, want = append(records, i*i), append(want, ft.Show(ft.Pack([]int{i * i})))
	}
	file := libraryFile(t, `"long"`, records, ocf.WithBlockCount(100), ocf.WithCodec(ocf.SnappyCodec()))
	in := abi.Input{Format: abi.FormatAvro, Columns: []abi.Field{{Name: "value", Type: abi.TypeInt}}}
	whole, err := ft.Read(file, in, ft.Options{})
	ft.Must(t, err)
	for _, size := range []int64{1, 5000} {
		got, err := ft.Read(file, in, ft.Options{SplitSize: size, Cells: true})
		ft.Must(t, err)
		ft.Equal(t, got.Rows, want)
		if got.Pieces < 5 || got.Positions[2999] != whole.Positions[2999] {
			t.Errorf("%d pieces, and the last record at %d and not %d", got.Pieces, got.Positions[2999], whole.Positions[2999])
		}
	}
	if _, err := ft.Read(file[:len(file)-1], in, ft.Options{SplitSize: 1}); err != errCutShort {
		t.Errorf("got %v", err)
	}
}

func TestATypeThatContainsItselfIsRefused(t *testing.T) {
	file := libraryFile(t, `{"type": "record", "name": "Link", "fields": [{"name": "next", "type": ["null", "Link"]}]}`, nil)
	if _, err := ft.Read(file, abi.Input{Format: abi.FormatAvro}, ft.Options{}); err == nil || !strings.Contains(err.Error(), "Link contains itself") {
		t.Errorf("got %v", err)
	}
}

func TestTheLibraryReadsOurFiles(t *testing.T) {
	columns := []abi.Field{
		{Name: "price", Type: abi.TypeDecimal, Precision: 9, Scale: 2}, {Name: "big", Type: abi.TypeUint},
		{Name: "tags", Type: abi.TypeMap, Optional: true, Fields: []abi.Field{{Type: abi.TypeString}, {Type: abi.TypeDate}}},
	}
	file, err := ft.Write(abi.FormatAvro, "", columns, []abi.Value{ft.Pack([]any{-129, uint64(1 << 63), object{"a": 1}})})
	ft.Must(t, err)
	r, err := ocf.NewReader(bytes.NewReader(file))
	ft.Must(t, err)
	var got struct {
		Price big.Rat              `avro:"price"`
		Big   big.Rat              `avro:"big"`
		Tags  map[string]time.Time `avro:"tags"`
	}
	ft.Must(t, r.Decode(&got))
	if got.Price.FloatString(2) != "-1.29" || got.Big.RatString() != "9223372036854775808" || got.Tags["a"].Unix() != 86400 {
		t.Errorf("got %v, %v and %v", &got.Price, &got.Big, got.Tags)
	}

	_, err = ft.Write(abi.FormatAvro, "", []abi.Field{{Name: "unit price", Type: abi.TypeInt}}, nil)
	if err == nil || !strings.Contains(err.Error(), "unit price") {
		t.Errorf("got %v", err)
	}
}
