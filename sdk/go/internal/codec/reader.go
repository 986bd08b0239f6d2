package codec

import (
	"unsafe"

	"wasmr/abi"
)

// ReadSlack is the capacity that a batch needs beyond its length, because a Reader loads whole words.
const ReadSlack = 32

// MaxSlots is how many records a Reader decodes in one call, at most.
const MaxSlots = 128

// Header starts each decoded record of a reduce or combine batch.
type Header struct {
	Mark  uint32 // abi.SameKey, abi.NewKey or abi.NewGroup
	KeyAt uint32 // bytes from the start of the slots to the record that holds this one's key
}

// Reader decodes the records of a batch into an array of slots, many in a call.
//
// It stores strings without write barriers. That is safe because they point into the batch, which it
// holds, provided that the caller clears the slots before each Reset.
type Reader struct {
	batch     []byte
	pos       uintptr
	slots     unsafe.Pointer
	stride    uintptr
	marked    bool
	parts     []Part
	record    *program // nil if the record is too large for one
	valueOnly *program // for a record with the mark abi.SameKey

	// TakesCells says that a batch may be a cell batch. The records are then structs.
	TakesCells bool
	cells      cellBatch
}

// NewReader returns a Reader of single values into slots of stride bytes.
func NewReader(slots unsafe.Pointer, stride uintptr, record *Type) *Reader {
	parts := []Part{{Type: record}}
	if stride == 0 { // nothing is stored, but slots must still be counted
		slots, stride = unsafe.Pointer(new([MaxSlots]byte)), 1
	}
	return &Reader{slots: slots, stride: stride, parts: parts, record: compile(parts...)}
}

// NewGroupReader returns a Reader of marked records, whose slots start with a Header.
func NewGroupReader(slots unsafe.Pointer, stride uintptr, key, value Part) *Reader {
	return &Reader{slots: slots, stride: stride, parts: []Part{key, value}, marked: true,
		record: compile(key, value), valueOnly: compile(value)}
}

// Reset starts on a batch of whole, well-formed records, which must never change afterwards,
// unless MoveStrings has copied what the records keep.
func (r *Reader) Reset(batch []byte) {
	_ = batch[:len(batch)+ReadSlack]
	r.batch, r.pos, r.cells.kinds = batch, 0, nil
	if r.TakesCells && IsCellBatch(batch) {
		r.resetCells()
	}
}

// Done reports whether the batch is used up.
func (r *Reader) Done() bool {
	if r.cells.kinds != nil {
		return len(r.cells.rows) == 0
	}
	return r.pos == uintptr(len(r.batch))
}

// Read fills slots from the one at index from, and returns the index that it stopped before: at most
// limit. The key of slot 0 stands for the last one read by an earlier call. With an error, the last
// slot filled is a record that does not fit its type.
func (r *Reader) Read(from, limit int) (int, error) {
	if r.cells.kinds != nil && !r.Done() {
		return r.readCells(limit)
	}
	at, end, keyAt := uintptr(from)*r.stride, uintptr(limit)*r.stride, uintptr(0)
	for at < end && !r.Done() {
		switch {
		case r.record == nil:
		case r.marked && r.record.nested != nil:
			at, keyAt = readFlat[yes, yes](r, at, end, keyAt)
		case r.marked:
			at, keyAt = readFlat[yes, no](r, at, end, keyAt)
		case r.record.nested != nil:
			at, _ = readFlat[no, yes](r, at, end, 0)
		default:
			at, _ = readFlat[no, no](r, at, end, 0)
		}
		if at == end || r.Done() {
			break
		}
		slot, parts, i := unsafe.Add(r.slots, at), r.parts, int(r.pos)
		if r.marked {
			mark := r.batch[i]
			i++
			if mark == abi.SameKey {
				parts = parts[1:]
			} else {
				keyAt = at
			}
			*(*Header)(slot) = Header{Mark: uint32(mark), KeyAt: uint32(keyAt)}
		}
		at += r.stride
		if err := r.readParts(slot, parts, i); err != nil {
			return int(at / r.stride), err
		}
	}
	return int(at / r.stride), nil
}

func (r *Reader) readParts(slot unsafe.Pointer, parts []Part, i int) (failure error) {
	for _, part := range parts {
		next, err := part.Type.Decode(r.batch, i, unsafe.Add(slot, part.Offset))
		if err != nil {
			next, failure = abi.Skip(r.batch, i), err
		}
		i = next
	}
	if i == abi.Invalid {
		panic(abi.ErrMalformed)
	}
	r.pos = uintptr(i)
	return failure
}
