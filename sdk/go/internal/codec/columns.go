package codec

import (
	"errors"
	"time"
	"unsafe"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// vector is one column of a column batch, whose layout abi/columns.go gives. Its addresses point into the batch.
type vector struct {
	field    *Type
	encoding uint64
	nulls    uintptr    // 0 if there are none
	bins     [3]uintptr // the parts, in order

	// For abi.VectorValues, whose rows can be found only in order.
	start int // where in the batch the first value is
	row   int // the row whose value is at pos
	pos   int
}

// columnBatch is a Reader's place in a column batch.
type columnBatch struct {
	vectors   []vector
	row, rows int
}

func isColumnBatch(batch []byte) bool { return len(batch) > 0 && batch[0] == 0x81 }

func (c *columnBatch) reset(batch []byte, record *Type) {
	rows, i := abi.ReadInt(batch, 1)
	_, i = abi.ReadHead(batch, i)
	c.vectors, c.row, c.rows = c.vectors[:0], 0, int(rows)
	base := uintptr(unsafe.Pointer(&batch[0]))
	for _, field := range record.fields {
		var parts, encoding abi.Head
		parts, i = abi.ReadHead(batch, i)
		encoding, i = abi.ReadHead(batch, i)
		v := vector{field: field, encoding: encoding.N}
		for part := range parts.N - 1 {
			h, start := abi.ReadHead(batch, i)
			if start == abi.Invalid {
				panic(abi.ErrMalformed)
			}
			i = start + int(h.N)
			switch {
			case part > 0:
				v.bins[part-1] = base + uintptr(start)
				v.start, v.pos = start, start
			case h.Kind != abi.KindNil:
				v.nulls = base + uintptr(start)
			}
		}
		c.vectors = append(c.vectors, v)
	}
}

// readColumns is Read for a column batch. It fills the slots one column at a time.
func (r *Reader) readColumns(limit int) (int, error) {
	c := &r.columns
	n := min(limit, c.rows-c.row)
	var failure error
	for i := range c.vectors {
		v := &c.vectors[i]
		if v.field.kind == kindNil || v.copyPlain(uintptr(r.slots)+v.field.offset, r.stride, c.row, n) {
			continue
		}
		for slot := range n {
			to := unsafe.Add(r.slots, uintptr(slot)*r.stride+v.field.offset)
			if err := v.decode(r.batch, c.row+slot, to); err != nil {
				n, failure = slot+1, errors.New("field "+v.field.Name+": "+err.Error())
				break
			}
		}
	}
	c.row += n
	if c.row == c.rows {
		r.pos = uintptr(len(r.batch))
	}
	return n, failure
}

func load32(at uintptr) uintptr { return uintptr(uint32(Load(at))) }

// entry returns where string i starts among the bytes, and its length.
func entry(ends, i uintptr) (start, length uintptr) {
	both := Load(ends + 4*i - 4) // the bin's head is before the first end, so this stays in the batch
	if i != 0 {
		start = uintptr(uint32(both))
	}
	return start, uintptr(both>>32) - start
}

// copyPlain stores n rows that need no check, and reports false for a column that does.
func (v *vector) copyPlain(to, stride uintptr, first, n int) bool {
	t, row, end := v.field, uintptr(first), uintptr(first+n)
	isWord := t.size == 8 && (t.kind == kindInt || t.kind == kindFloat || t.declared.Type == abi.TypeUint)
	switch {
	case v.nulls != 0:
		return false
	case v.encoding == abi.VectorFixed && isWord:
		for from, stop := v.bins[0]+8*row, v.bins[0]+8*end; from < stop; from, to = from+8, to+stride {
			Store(to, Load(from))
		}
	case v.encoding == abi.VectorFixed && t.kind == kindTimestamp:
		for ; row < end; row, to = row+1, to+stride {
			*(*time.Time)(At(to)) = time.Unix(logical.SplitCount(int64(Load(v.bins[0]+8*row)), t.declared.Unit)).UTC()
		}
	case v.encoding == abi.VectorStrings && t.kind == kindString:
		for ends, data := v.bins[0], v.bins[1]; row < end; row, to = row+1, to+stride {
			start, length := entry(ends, row)
			*(*[2]uintptr)(At(to)) = [2]uintptr{data + start, length}
		}
	case v.encoding == abi.VectorDictionary && t.kind == kindString:
		for codes, ends, data := v.bins[0], v.bins[1], v.bins[2]; row < end; row, to = row+1, to+stride {
			start, length := entry(ends, load32(codes+4*row))
			*(*[2]uintptr)(At(to)) = [2]uintptr{data + start, length}
		}
	default:
		return false
	}
	return true
}

// decode stores one row of any column.
func (v *vector) decode(batch []byte, row int, to unsafe.Pointer) error {
	t, i := v.field, uintptr(row)
	if v.nulls != 0 && uint8(Load(v.nulls+i)) != 0 {
		_, err := t.Decode(nilValue, 0, to)
		return err
	}
	if v.encoding == abi.VectorValues {
		return v.decodeValue(batch, row, to)
	}
	for t.kind == kindOptional {
		t, to = t.fields[0], t.allocate(to, 1, batch)
	}
	ends, data := v.bins[0], v.bins[1]
	switch v.encoding {
	case abi.VectorFixed:
		return t.setScalar(to, t.fixedHead(Load(v.bins[0]+8*i)))
	case abi.VectorDictionary:
		i, ends, data = load32(v.bins[0]+4*i), v.bins[1], v.bins[2]
	}
	start, length := entry(ends, i)
	text := unsafe.Slice((*byte)(At(data+start)), length)
	if t.kind == kindAny {
		*(*[]byte)(to) = abi.AppendString(nil, text)
		return nil
	}
	return t.setString(to, text, abi.Head{Kind: abi.KindString, N: uint64(length)})
}

var nilValue = []byte{abi.NilByte}

func (v *vector) decodeValue(batch []byte, row int, to unsafe.Pointer) error {
	if v.row > row { // a bad row in a later column cut the last Read short
		v.row, v.pos = 0, v.start
	}
	for ; v.row < row; v.row++ {
		v.pos = abi.Skip(batch, v.pos)
	}
	next, err := v.field.Decode(batch, v.pos, to)
	if err == nil {
		v.row, v.pos = row+1, next
	}
	return err
}

// fixedHead says what the eight bytes of a fixed vector mean, which the column's declared type decides.
func (t *Type) fixedHead(word uint64) abi.Head {
	kind := abi.KindInt
	switch {
	case t.kind == kindBool:
		kind = abi.KindBool
	case t.kind == kindFloat:
		kind = abi.KindFloat
	case t.declared.Type == abi.TypeUint && int64(word) < 0:
		kind = abi.KindUint
	}
	return abi.Head{Kind: kind, N: word}
}
