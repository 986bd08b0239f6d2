package codec

import (
	"errors"
	"math"
	"time"
	"unsafe"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// cellBatch is a Reader's place in a cell batch, whose layout abi/cells.go gives.
type cellBatch struct {
	kinds   []abi.CellKind // nil if the batch has records
	rowSize uintptr
	left    int // rows
}

func isCellBatch(batch []byte) bool { return len(batch) > 0 && batch[0] == abi.CellBatchByte }

func (r *Reader) resetCells() {
	rows, kinds, first := abi.ReadCellHead(r.batch)
	r.cells = cellBatch{kinds: kinds, rowSize: uintptr(abi.CellRowSize(len(r.parts[0].Type.fields))), left: rows}
	r.pos = uintptr(first)
	r.passRows(0)
}

func (r *Reader) passRows(n int) {
	r.cells.left -= n
	r.pos += uintptr(n) * r.cells.rowSize
	if r.cells.left == 0 {
		r.pos = uintptr(len(r.batch))
	}
}

// readCells is Read for a cell batch. It fills the slots one column at a time.
func (r *Reader) readCells(limit int) (int, error) {
	n := min(limit, r.cells.left)
	var failure error
	for column, field := range r.parts[0].Type.fields {
		if field.kind == kindNil || r.copyPlain(column, field, n) {
			continue
		}
		for slot := range uintptr(n) {
			to := unsafe.Add(r.slots, slot*r.stride+field.offset)
			if err := r.decodeCell(r.pos+slot*r.cells.rowSize, column, to); err != nil {
				n, failure = int(slot)+1, errors.New("field "+field.Name+": "+err.Error())
				break
			}
		}
	}
	r.passRows(n)
	return n, failure
}

// copyPlain stores one column of n rows if that needs no check, and otherwise reports false.
func (r *Reader) copyPlain(column int, t *Type, n int) bool {
	kind, place := r.cells.kinds[column], uintptr(abi.CellSize*column)
	row, rowSize := uintptr(unsafe.Pointer(&r.batch[r.pos])), r.cells.rowSize
	end, to, stride := row+uintptr(n)*rowSize, uintptr(r.slots)+t.offset, r.stride
	isWord := t.size == 8 && (t.kind == kindInt || t.kind == kindFloat || t.declared.Type == abi.TypeUint)
	switch {
	case kind < abi.CellString && isWord:
		for from, stop := row+place, end+place; from < stop; from, to = from+rowSize, to+stride {
			Store(to, Load(from))
		}
	case kind < abi.CellString && t.kind == kindTimestamp:
		for ; row < end; row, to = row+rowSize, to+stride {
			*(*time.Time)(At(to)) = time.Unix(logical.SplitCount(int64(Load(row+place)), t.declared.Unit)).UTC()
		}
	case kind == abi.CellString && t.kind == kindString:
		for ; row < end; row, to = row+rowSize, to+stride {
			cell := Load(row + place)
			*(*[2]uintptr)(At(to)) = [2]uintptr{row + uintptr(uint32(cell)), uintptr(cell >> 32)}
		}
	default:
		return false
	}
	return true
}

var nilValue = []byte{abi.NilByte}

// decodeCell stores one cell of any column. Its row starts at an offset in the batch.
func (r *Reader) decodeCell(row uintptr, column int, to unsafe.Pointer) error {
	fields, kind := r.parts[0].Type.fields, r.cells.kinds[column]
	t := fields[column]
	if kind&abi.CellNullable != 0 && r.batch[int(row)+abi.CellSize*len(fields)+column] != 0 {
		_, err := t.Decode(nilValue, 0, to)
		return err
	}
	kind &^= abi.CellNullable
	cell := Load(uintptr(unsafe.Pointer(&r.batch[int(row)+abi.CellSize*column])))
	start := int(row) + int(uint32(cell))
	if kind == abi.CellValue {
		_, err := t.Decode(r.batch, start, to)
		return err
	}
	for t.kind == kindOptional {
		t, to = t.fields[0], t.allocate(to, 1, r.batch)
	}
	switch {
	case kind == abi.CellString && t.kind == kindAny:
		*(*[]byte)(to) = abi.AppendString(nil, r.batch[start:][:cell>>32])
	case kind == abi.CellString:
		return t.setString(to, r.batch[start:][:cell>>32], abi.Head{Kind: abi.KindString, N: cell >> 32})
	case t.kind == kindAny:
		*(*[]byte)(to) = encodeNumber(kind, cell)
	default:
		return t.setScalar(to, numberHead(kind, cell))
	}
	return nil
}

func numberHead(kind abi.CellKind, cell uint64) abi.Head {
	switch {
	case kind == abi.CellBool:
		return abi.Head{Kind: abi.KindBool, N: cell}
	case kind == abi.CellFloat:
		return abi.Head{Kind: abi.KindFloat, N: cell}
	case kind == abi.CellUint && int64(cell) < 0:
		return abi.Head{Kind: abi.KindUint, N: cell}
	}
	return abi.Head{Kind: abi.KindInt, N: cell}
}

func encodeNumber(kind abi.CellKind, cell uint64) []byte {
	switch kind {
	case abi.CellBool:
		return abi.AppendBool(nil, cell != 0)
	case abi.CellFloat:
		return abi.AppendFloat(nil, math.Float64frombits(cell))
	case abi.CellUint:
		return abi.AppendUint(nil, cell)
	}
	return abi.AppendInt(nil, int64(cell))
}
