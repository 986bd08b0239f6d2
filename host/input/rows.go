package input

import "wasmr/abi"

// bulk takes rows that have the expected number of fields and valid values, with any quotes plain.
// The vectored loop takes the commonest of them, and takeRows, its portable twin, the rest.
func (t *table) bulk(b *batch, w *window, x *index) {
	x.ahead(w, t.quoted)
	for {
		most := 1
		if t.takeVectored(b, w, x) == 0 {
			most = 32 // rows tend to be like their neighbours
		}
		if t.takeRows(b, w, x, most) < most {
			return
		}
	}
}

// takeRows takes up to most rows.
func (t *table) takeRows(b *batch, w *window, x *index, most int) (rows int) {
	starts, out := b.reserve(w.base, most), b.buf[:b.n]
	for ; rows < most; rows++ {
		x.marks[x.next-1] = uint32(w.pos - 1) // each field starts after the mark before it
		marks := x.marks[x.next-1 : x.last]
		last := t.rowEnd(w.buf, marks, x.set)
		if last == 0 {
			break
		}
		end := int(marks[last])
		if len(out)+end-w.pos > t.limit(b) || t.needsCare(w.buf[w.pos:end]) {
			break
		}
		longer := t.appendRow(out, w.buf, marks)
		if longer == nil {
			break
		}
		out, starts[rows], w.pos = longer, uint32(w.pos), x.set.after(w.buf, end)
		x.next = min(x.next+last+w.pos-end-1, x.last)
	}
	b.keep(rows, len(out))
	return rows
}

// limit is how far a row's text may reach in a batch, so that there is room for its record.
func (t *table) limit(b *batch) int { return len(b.buf) - slack - 9*len(t.columns) }

// rowEnd returns the index of the mark that ends the row after marks[0], or 0 if it has the wrong marks.
func (t *table) rowEnd(data []byte, marks []uint32, set markSet) int {
	for i := 1; i < len(marks); i++ {
		if c := data[marks[i]]; c != set.separator {
			if (c == set.lf || c == set.cr) && (i == t.width || i > t.width && t.open) {
				return i
			}
			break
		}
	}
	return 0
}

// needsCare reports whether a row may be blank, or may repeat the header.
func (t *table) needsCare(row []byte) bool {
	if len(row) >= 3 && (string(row[:3]) == string(utf8Mark) || len(t.header) >= 3 && string(row[:3]) == string(t.header[:3])) {
		return true
	}
	for _, c := range row {
		if c > ' ' && c != '"' && c != t.separator[0] {
			return false
		}
	}
	return true
}

// appendRow returns nil for a row that encode must look at.
func (t *table) appendRow(dst, data []byte, marks []uint32) []byte {
	dst = abi.AppendArray(dst, len(t.columns))
	if t.blanks {
		for i := range t.width {
			if marks[i]+1 == marks[i+1] {
				return nil
			}
		}
	}
	for i := range t.columns {
		c := &t.columns[i]
		text := data[marks[c.field]+1 : marks[c.field+1]]
		quoted := t.quoted && len(text) > 0 && text[0] == '"'
		if quoted {
			text = text[1 : len(text)-1]
		}
		var err error
		if c.kind == kindString && len(text) > 0 {
			dst = appendShort(dst, text)
		} else if dst, err = c.appendText(dst, text, quoted); err != nil {
			return nil
		}
	}
	return dst
}

// step is a column as the vectored loop sees it.
type step struct {
	mark  uint32 // the offset, from a row's first mark, of the one that ends the field
	kind  kind
	empty byte // the value of an empty field, or 0 to leave the row
	scale uint8
}

func (t *table) planSteps() []step {
	steps := make([]step, len(t.columns))
	for i := range steps {
		c := &t.columns[i]
		steps[i] = step{mark: uint32(4 * c.field), kind: c.kind, scale: uint8(c.Scale)}
		if c.doubtsPoint() && (c.kind == kindFloat || c.Scale > 0) {
			steps[i].kind = kindBool // which the loop leaves alone
		}
		if value, err := c.appendText(nil, nil, false); err == nil && !t.blanks {
			steps[i].empty = value[0]
		}
	}
	return steps
}
