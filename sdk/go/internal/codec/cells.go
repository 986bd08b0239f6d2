package codec

import (
	"bytes"
	"errors"
	"math"
	"time"
	"unsafe"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// cellBatch is a Reader's place in a cell batch, whose layout abi/cells.go gives. The Reader's batch is then only
// what follows the rows, which is all that records point into.
type cellBatch struct {
	kinds   []abi.CellKind // nil if the batch has records
	rows    []byte         // that have not been read
	rowSize int
}

// IsCellBatch reports whether a batch for a Reader that TakesCells is one.
func IsCellBatch(batch []byte) bool { return len(batch) > 0 && batch[0] == abi.CellBatchByte }

func (r *Reader) resetCells() {
	rows, kinds, first := abi.ReadCellHead(r.batch)
	rowSize := abi.CellRowSize(len(r.parts[0].Type.fields))
	end := first + rows*rowSize
	r.cells, r.batch = cellBatch{kinds: kinds, rows: r.batch[first:end], rowSize: rowSize}, r.batch[end:]
}

// MoveStrings copies what the records of a cell batch will point into. The batch may then change once it is used up.
// allocate returns that many bytes, and ReadSlack more of capacity.
func (r *Reader) MoveStrings(allocate func(size int) []byte) {
	moved := allocate(len(r.batch))
	copy(moved, r.batch)
	r.batch = moved
}

// readCells is Read for a cell batch. It fills the slots one column at a time.
func (r *Reader) readCells(limit int) (int, error) {
	n := min(limit, len(r.cells.rows)/r.cells.rowSize)
	var failure error
	for column, field := range r.parts[0].Type.fields {
		if field.kind == kindNil || r.copyPlain(column, field, n) {
			continue
		}
		for slot := range n {
			to := unsafe.Add(r.slots, uintptr(slot)*r.stride+field.offset)
			if err := r.decodeCell(r.cells.rows[slot*r.cells.rowSize:], column, to); err != nil {
				n, failure = slot+1, errors.New("field "+field.Name+": "+err.Error())
				break
			}
		}
	}
	r.cells.rows = r.cells.rows[n*r.cells.rowSize:]
	return n, failure
}

// copyPlain stores one column of n rows if that needs no check, and otherwise reports false.
func (r *Reader) copyPlain(column int, t *Type, n int) bool {
	kind, place := r.cells.kinds[column], uintptr(abi.CellSize*column)
	row, rowSize := uintptr(unsafe.Pointer(&r.cells.rows[0])), uintptr(r.cells.rowSize)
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
		moved := uintptr(unsafe.Pointer(unsafe.SliceData(r.batch))) - (row + uintptr(len(r.cells.rows)))
		for ; row < end; row, to = row+rowSize, to+stride {
			cell := Load(row + place)
			*(*[2]uintptr)(At(to)) = [2]uintptr{row + moved + uintptr(uint32(cell)), uintptr(cell >> 32)}
		}
	default:
		return false
	}
	return true
}

var nilValue = []byte{abi.NilByte}

// decodeCell stores one cell of any column. It is in the first of the given rows, which go on to the last.
func (r *Reader) decodeCell(rows []byte, column int, to unsafe.Pointer) error {
	fields, kind := r.parts[0].Type.fields, r.cells.kinds[column]
	t := fields[column]
	if kind&abi.CellNullable != 0 && rows[abi.CellSize*len(fields)+column] != 0 {
		_, err := t.Decode(nilValue, 0, to)
		return err
	}
	kind &^= abi.CellNullable
	cell := Load(uintptr(unsafe.Pointer(&rows[abi.CellSize*column])))
	start := int(uint32(cell)) - len(rows)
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
		text := r.batch[start:][:cell>>32]
		if t.kind == kindBytes {
			text = bytes.Clone(text) // the caller may change them, and rows of a dictionary share theirs
		}
		return t.setString(to, text, abi.Head{Kind: abi.KindString, N: cell >> 32})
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
