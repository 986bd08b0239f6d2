package output

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"wasmr/abi"
)

// A table sees records as rows, for the formats that have named columns. A key or value that is
// declared as a tuple gives a column for each field, and one declared as nil gives none.
type table struct {
	out     abi.Output
	deep    bool // tuples inside tuples are spread over columns too
	columns []abi.Field
	labels  [][]byte // `"name":` for each column
	cells   [][]byte // the current row
	scratch []byte
}

func newTable(out abi.Output, deep bool) *table {
	t := &table{out: out, deep: deep}
	t.addColumns(out.Key, cmp.Or(out.Key.Name, "key"), 0)
	t.addColumns(out.Value, cmp.Or(out.Value.Name, "value"), 0)
	if len(t.columns) == 0 {
		return newTable(abi.Output{}, deep)
	}
	makeNamesUnique(t.columns)
	for _, c := range t.columns {
		t.labels = append(t.labels, append(appendQuoted(nil, []byte(c.Name)), ':'))
	}
	return t
}

func (t *table) spreads(f *abi.Field, depth int) bool {
	return f.Type == abi.TypeTuple && len(f.Fields) > 0 && (depth == 0 || t.deep)
}

func (t *table) addColumns(f abi.Field, name string, depth int) {
	switch {
	case f.Type == abi.TypeNil:
	case t.spreads(&f, depth):
		for i, sub := range f.Fields {
			subName := name + "_" + cmp.Or(sub.Name, fmt.Sprint(i+1))
			if depth == 0 {
				subName = cmp.Or(sub.Name, subName)
			}
			t.addColumns(sub, subName, depth+1)
		}
	default:
		f.Name = name
		t.columns = append(t.columns, f)
	}
}

// makeNamesUnique numbers the names that repeat. It ignores case, as most readers do.
func makeNamesUnique(fields []abi.Field) {
	uses := map[string]int{}
	for i := range fields {
		name := strings.ToValidUTF8(cmp.Or(fields[i].Name, fmt.Sprint("_", i+1)), "_")
		for uses[strings.ToLower(name)] > 0 {
			uses[strings.ToLower(name)]++
			name = fmt.Sprint(name, "_", uses[strings.ToLower(name)])
		}
		uses[strings.ToLower(name)]++
		fields[i].Name = name
	}
}

var (
	errShape = errors.New("it does not have the fields that the plugin declares for this output; --format text or msgpack can hold it")
	nilValue = []byte{abi.NilByte}
)

// row cuts a well-formed record into one value for each column. The result lasts until the next call.
func (t *table) row(key, value []byte) ([][]byte, error) {
	t.cells = t.cells[:0]
	if !t.addCells(&t.out.Key, key, 0) || !t.addCells(&t.out.Value, value, 0) {
		return nil, errShape
	}
	return t.cells, nil
}

func (t *table) addCells(f *abi.Field, value []byte, depth int) bool {
	if f.Type == abi.TypeNil {
		return value[0] == abi.NilByte
	}
	if !t.spreads(f, depth) {
		t.cells = append(t.cells, value)
		return true
	}
	h, i := abi.ReadHead(value, 0)
	if h.Kind != abi.KindNil && (h.Kind != abi.KindArray || h.N != uint64(len(f.Fields))) {
		return false
	}
	for n := range f.Fields {
		sub := nilValue
		if h.Kind == abi.KindArray {
			end := abi.Skip(value, i)
			sub, i = value[i:end], end
		}
		if !t.addCells(&f.Fields[n], sub, depth+1) {
			return false
		}
	}
	return true
}

// cellText returns any value as the text of one cell, with arrays and maps as JSON. The result
// lasts until the next call.
func (t *table) cellText(f *abi.Field, value []byte) (_ []byte, err error) {
	switch h, body := abi.ReadHead(value, 0); {
	case h.Kind == abi.KindString:
		return value[body:], nil
	case h.Kind < abi.KindString:
		t.scratch = appendScalar(t.scratch[:0], h, value[0])
	default:
		t.scratch, _, err = appendJSON(t.scratch[:0], value, 0, f, 0)
	}
	return t.scratch, err
}

// checkType refuses a value that a typed file could not hold as its declared type.
func checkType(declared abi.Type, kind abi.Kind) error {
	fits := true
	switch declared {
	case abi.TypeInt:
		if kind == abi.KindUint {
			return errors.New("it holds an integer too large for a signed 64-bit field; --format text, csv, jsonl or msgpack can hold it")
		}
		fits = kind == abi.KindInt
	case abi.TypeFloat:
		fits = kind == abi.KindFloat
	case abi.TypeBool:
		fits = kind == abi.KindBool
	case abi.TypeString, abi.TypeBytes:
		fits = kind == abi.KindString
	case abi.TypeNil:
		fits = kind == abi.KindNil
	}
	if !fits {
		return fmt.Errorf("it holds a value of type %s where the plugin declares %s; --format text, csv, jsonl or msgpack can hold it", kind, declared)
	}
	return nil
}
