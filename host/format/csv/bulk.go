package csv

import (
	"slices"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
)

// marks adds what bulk needs to the marks that end lines, and reports whether bulk can run.
func (r *rowReader) marks(m text.Marks) (_ text.Marks, usable bool) {
	m.Separator, m.UTF8, m.Stop = r.Separator[0], r.needsUTF8(), r.Escape
	switch {
	case r.Quote != 0:
		m.Quote, m.HideQuoted, m.OneLine = r.Quote, true, r.quoting != quotingSure
	case r.quoting == quotingDoubted:
		m.Quote = '"'
	case r.blanks:
		m.Quote = '\t'
	}
	if r.dialect.Guarded {
		m.Stop = guardMark
	}
	// The check for room counts on each field being written at most once, and on no JSON.
	seen := make([]bool, r.width)
	for _, c := range r.columns {
		if c.Kind == convert.KindNil {
			continue
		}
		if seen[c.field] || c.cells != nil {
			return m, false
		}
		seen[c.field] = true
	}
	r.plans = r.planFields()
	// Tests for a blank row take in only the usual quote, and a dump's empty field is not null.
	isUsual := len(r.Separator) == 1 && !r.trim && (r.Quote == 0 || r.Quote == '"') && !r.isDatabaseDump()
	return m, isUsual && m.Separator != m.LF && m.Separator != m.CR && len(r.columns) < 1<<16
}

// bulk takes rows that have the expected number of fields and valid values, with any quotes plain.
// The vectored loop takes the commonest of them, and takeRows, its portable twin, the rest.
func (r *rowReader) bulk(b *format.Buffer, w *window.Window, x *text.Index) {
	x.Ahead(w)
	for {
		most := 1
		if r.plans == nil || r.takeVectored(b, w, x) == 0 {
			most = 32 // rows tend to be like their neighbours
		}
		if r.takeRows(b, w, x, most) < most {
			return
		}
	}
}

// takeRows takes up to most rows.
func (r *rowReader) takeRows(b *format.Buffer, w *window.Window, x *text.Index, most int) (rows int) {
	starts, out := b.Reserve(w.Base, most), b.Data[:b.N:len(b.Data)]
	for ; rows < most; rows++ {
		x.Offsets[x.Next-1] = uint32(w.Pos - 1) // each field starts after the mark before it
		marks := x.Offsets[x.Next-1 : x.Last]
		last := r.rowEnd(w.Buf, marks, x.MarkSet)
		if last == 0 {
			break
		}
		end := int(marks[last])
		if len(out)+end-w.Pos > r.limit(b) || r.needsCheck(w.Buf[w.Pos:end]) {
			break
		}
		longer := r.appendRow(out, w.Buf, marks)
		if longer == nil {
			break
		}
		out, starts[rows], w.Pos = longer, uint32(w.Pos), x.After(w.Buf, end)
		x.Next = min(x.Next+last+w.Pos-end-1, x.Last)
	}
	b.Keep(rows, len(out))
	return rows
}

// limit is how far a row's text may reach in a batch, so that there is room for its record.
func (r *rowReader) limit(b *format.Buffer) int {
	const mostGrowth = 18 // of a value: a wide integer from one digit
	return len(b.Data) - window.Slack - mostGrowth*len(r.columns)
}

// rowEnd returns the index of the mark that ends the row after marks[0], or 0 if it has the wrong marks.
func (r *rowReader) rowEnd(data []byte, marks []uint32, set text.MarkSet) int {
	for i := 1; i < len(marks); i++ {
		if c := data[marks[i]]; c != set.Separator {
			if (c == set.LF || c == set.CR) && (i == r.width || i > r.width && r.open) {
				return i
			}
			break
		}
	}
	return 0
}

// needsCheck reports whether a row may be blank or a comment, or may repeat the header.
func (r *rowReader) needsCheck(row []byte) bool {
	if len(row) >= 3 && (string(row[:3]) == text.ByteOrderMark || len(r.header) >= 3 && string(row[:3]) == string(r.header[:3])) {
		return true
	}
	if len(row) >= 2 && string(row[:2]) == usualComment {
		return true
	}
	for _, c := range row {
		if c > ' ' && c != '"' && c != r.Separator[0] {
			return false
		}
	}
	return true
}

// appendRow returns nil for a row that encode must look at.
func (r *rowReader) appendRow(dst, data []byte, marks []uint32) []byte {
	dst = abi.AppendArray(dst, len(r.columns))
	if r.blanks {
		for i := range r.width {
			if marks[i]+1 == marks[i+1] {
				return nil
			}
		}
	}
	for i := range r.columns {
		c := &r.columns[i]
		value, quoted := r.unquoted(data[marks[c.field]+1 : marks[c.field+1]])
		if c.Kind == convert.KindString && len(value) > 0 {
			dst = text.AppendShort(dst, value)
			continue
		}
		var err error
		dst, err = c.AppendText(dst, value, quoted)
		if err != nil {
			return nil
		}
	}
	return dst
}

// unquoted takes the quotes off a field between two marks, which can only be plain ones.
func (r *rowReader) unquoted(field []byte) (_ []byte, quoted bool) {
	if r.Quote != 0 && len(field) > 0 && field[0] == r.Quote {
		return field[1 : len(field)-1], true
	}
	return field, false
}

// fieldPlan is a column as the vectored loop sees it.
type fieldPlan struct {
	largest [2]int64 // the magnitude of a negative integer, and of another
	mark    uint32   // the offset, from a row's first mark, of the one that ends the field
	kind    convert.Kind
	empty   byte // the value of an empty field, or 0 to leave the row
	scale   uint8
}

// planFields returns nil if the vectored loop would take no row that has a value in every column.
func (r *rowReader) planFields() []fieldPlan {
	var plans []fieldPlan
	for _, c := range r.columns {
		plan := fieldPlan{largest: [2]int64{-c.Least, c.Most}, mark: uint32(4 * c.field), kind: c.Kind, scale: uint8(c.Scale)}
		hasPlaces := c.Kind == convert.KindFloat || c.Scale > 0
		if c.Kind >= convert.KindInt && (c.Canonical || hasPlaces && c.MayMisreadPoint()) {
			plan.kind = convert.KindOther
		}
		if value, err := c.AppendText(nil, nil, false); err == nil && !r.blanks {
			plan.empty = value[0]
		}
		plans = append(plans, plan)
	}
	if slices.ContainsFunc(plans, func(p fieldPlan) bool { return p.kind == convert.KindOther }) {
		return nil
	}
	return plans
}
