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
	steps   []step
	cells   []cell // the current row
	scratch []byte
}

// A step reads one value of a record: a column, a nil, or the head of a tuple that is spread.
type step struct {
	column     int // the first at or below it
	fields     int // of a tuple
	next       int // the step after those below it
	nextColumn int
}

func newTable(out abi.Output, deep bool) *table {
	t := &table{out: out, deep: deep}
	t.addColumns(out.Key, cmp.Or(out.Key.Name, "key"), 0)
	t.addColumns(out.Value, cmp.Or(out.Value.Name, "value"), 0)
	if len(t.columns) == 0 {
		return newTable(abi.Output{}, deep)
	}
	makeNamesUnique(t.columns)
	t.cells = make([]cell, len(t.columns))
	for _, c := range t.columns {
		t.labels = append(t.labels, append(appendQuoted(make([]byte, 0, piece), []byte(c.Name)), ':'))
	}
	return t
}

func (t *table) addColumns(f abi.Field, name string, depth int) {
	own := len(t.steps)
	t.steps = append(t.steps, step{column: len(t.columns)})
	switch {
	case f.Type == abi.TypeNil:
	case f.Type == abi.TypeTuple && len(f.Fields) > 0 && (depth == 0 || t.deep):
		t.steps[own].fields = len(f.Fields)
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
	t.steps[own].next, t.steps[own].nextColumn = len(t.steps), len(t.columns)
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

var errShape = errors.New("it does not have the fields that the plugin declares for this output; --format text or msgpack can hold it")

// eachRow makes an encoder of a function that finds the first record of b in the table's cells.
func (t *table) eachRow(appendRow func(dst, b []byte) ([]byte, error)) encoder {
	return func(dst, records []byte) (_ []byte, n int, err error) {
		for ; len(records) > 0; n++ {
			end := t.cut(records)
			if end == abi.Invalid {
				return nil, 0, refuseFirst(records, errShape)
			}
			if dst, err = appendRow(dst, records); err != nil {
				return nil, 0, refuseFirst(records, err)
			}
			records = records[end:]
		}
		return dst, n, nil
	}
}

// cut sets the cells to the first record of b, and returns its end, unless it is malformed or has another shape.
func (t *table) cut(b []byte) (i int) {
	for n := 0; n < len(t.steps); n++ {
		s := &t.steps[n]
		switch {
		case uint(i) >= uint(len(b)):
			return abi.Invalid
		case s.fields == 0 && s.nextColumn > s.column:
			i = t.cells[s.column].read(b, i)
		case b[i] == abi.NilByte:
			for k := s.column; k < s.nextColumn; k++ {
				t.cells[k].read(b, i)
			}
			i, n = i+1, s.next-1
		default:
			var h abi.Head
			if h, i = abi.ReadHead(b, i); s.fields == 0 || h != (abi.Head{Kind: abi.KindArray, N: uint64(s.fields)}) {
				return abi.Invalid
			}
		}
	}
	return i
}

// cellText returns any value as the text of one cell, with arrays and maps as JSON. The result
// lasts until the next call.
func (t *table) cellText(f *abi.Field, b []byte, c *cell) (_ []byte, err error) {
	switch {
	case c.Kind == abi.KindString:
		return b[c.body:c.end], nil
	case c.Kind < abi.KindString:
		t.scratch = c.appendScalar(t.scratch[:0], b)
	default:
		t.scratch, _, err = appendJSON(t.scratch[:0], b, c.start, f, 0)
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
