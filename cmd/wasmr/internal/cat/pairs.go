package cat

import (
	"slices"

	"wasmr/abi"
	"wasmr/host/format/table"
)

// pairer turns map batches into the keys and values that a printer takes.
type pairer struct {
	shape   abi.Output  // of the keys and values
	columns []abi.Field // nil unless the records are a table's rows
	// asJSON is set for text, which would spread a list or a tuple over fields, and so shift the columns after it.
	asJSON bool
}

// newPairer returns a pairer for printing in the given format, which is text if it is empty.
func newPairer(columns []abi.Field, as string) *pairer {
	p := &pairer{shape: abi.Output{Format: as}, columns: columns}
	if columns == nil {
		return p
	}
	printed := slices.Clone(columns)
	for i := range printed {
		if (as == "" || as == abi.FormatText) && maySpread(&columns[i]) {
			printed[i], p.asJSON = abi.Field{Optional: true}, true
		}
	}
	p.shape.Key, p.shape.Value = abi.Field{Type: abi.TypeTuple, Fields: printed}, abi.Field{Type: abi.TypeNil}
	return p
}

func maySpread(f *abi.Field) bool {
	return f.Type == abi.TypeList || f.Type == abi.TypeTuple || f.Type == abi.TypeAny
}

// appendPairs makes a key of a table's row, and of any other record that is not a pair.
func (p *pairer) appendPairs(pairs, batch []byte) (_ []byte, err error) {
	for len(batch) > 0 && err == nil {
		record := batch[:abi.Skip(batch, 0)]
		batch = batch[len(record):]
		switch {
		case p.asJSON:
			pairs, err = p.appendWithJSON(pairs, record)
			pairs = append(pairs, abi.NilByte)
		case p.columns == nil && record[0] == abi.PairByte:
			pairs = append(pairs, record[1:]...)
		default:
			pairs = append(append(pairs, record...), abi.NilByte)
		}
	}
	return pairs, err
}

func (p *pairer) appendWithJSON(dst, row []byte) (_ []byte, err error) {
	_, i := abi.ReadHead(row, 0)
	dst = append(dst, row[:i]...)
	var text []byte
	for n := range p.columns {
		end := abi.Skip(row, i)
		if head, _ := abi.ReadHead(row, i); head.Kind != abi.KindArray {
			dst = append(dst, row[i:end]...)
		} else {
			if text, _, err = (table.Printer{Display: true}).AppendJSON(text[:0], &p.columns[n], row, i); err != nil {
				return nil, err
			}
			dst = abi.AppendString(dst, text)
		}
		i = end
	}
	return dst, nil
}
