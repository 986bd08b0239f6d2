// Package fold runs the folds that a stage declares.
//
// A key's values pass through three forms. A value is what a mapper emits. A state is cells in memory,
// to which values are added. A partial is a state written as MessagePack, which crosses the shuffle and
// is merged into another state. The result depends only on the values and, for first, last and ties,
// on their order: never on how they were divided among states.
//
//	Fold                       Partial
//	min, max, first, last      the chosen value
//	sum                        a number or nil, or else a partialExt that holds the exact sum
//	count, count_values        an integer
//	mean                       [the partial of the sum, the count]
//	approx_distinct, quantiles a string that holds the sketch
//
// With several folds, the value, the partial and the result are tuples with a field for each.
package fold

import (
	"errors"
	"fmt"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
)

type op uint8

const (
	opSum op = iota
	opMin
	opMax
	opFirst
	opLast
	opCount // the partials of those from here on differ from values
	opCountValues
	opMean
	opDistinct
	opQuantiles
)

var ops = map[abi.Fold]op{
	abi.FoldSum: opSum, abi.FoldMin: opMin, abi.FoldMax: opMax, abi.FoldFirst: opFirst, abi.FoldLast: opLast,
	abi.FoldCount: opCount, abi.FoldCountValues: opCountValues, abi.FoldMean: opMean,
	abi.FoldApproxDistinct: opDistinct, abi.FoldQuantiles: opQuantiles,
}

// field is one of a stage's folds.
type field struct {
	op        op
	cell      int // its first cell in a state
	declared  *abi.Field
	order     order.Order // of its values
	addsBools bool
}

// Folder runs a stage's folds on states that the caller keeps.
type Folder struct {
	fields    []field
	cells     int
	quantiles []float64

	values    []byte // the long values of cells, within the memory that Reset gave
	objects   []any
	heapBytes int

	value, left, right []byte // scratch: a cell's value, and two sort keys
}

var errPartial = errors.New("the state of a fold is malformed")

// New returns the folder of a shuffle that declares at least one fold.
func New(s *abi.Shuffle) *Folder {
	f := &Folder{quantiles: s.Quantiles}
	for i, name := range s.Fold {
		declared := &s.Value
		if len(s.Fold) > 1 && s.Value.Type != abi.TypeInferred {
			declared = logical.Inner(declared, i)
		}
		fd := field{op: ops[name], cell: f.cells, declared: declared, order: order.Order{ByValue: order.IsInferred(*declared)}}
		fd.addsBools = fd.order.ByValue && (fd.op == opSum || fd.op == opMean)
		f.fields = append(f.fields, fd)
		f.cells++
		if name == abi.FoldMean {
			f.cells++
		}
	}
	return f
}

// Cells is how many cells make a state.
func (f *Folder) Cells() int { return f.cells }

// IsSum reports whether the only fold is a sum, so that integer values may be added up without a state.
func (f *Folder) IsSum() bool { return len(f.fields) == 1 && f.fields[0].op == opSum }

// IsCount reports whether the only fold is a count, so that records may be counted without a state.
func (f *Folder) IsCount() bool { return len(f.fields) == 1 && f.fields[0].op == opCount }

// ValueIsPartial reports whether a value is its own partial.
func (f *Folder) ValueIsPartial() bool {
	for i := range f.fields {
		if f.fields[i].op >= opCount {
			return false
		}
	}
	return true
}

// Reset forgets all states. Later ones keep their long values in memory, as far as they fit.
func (f *Folder) Reset(memory []byte) {
	f.values = memory[:0:len(memory)]
	if len(f.objects) > 0 {
		clear(f.objects)
		f.objects, f.heapBytes = f.objects[:0], 0
	}
}

// HeapBytes is about how much of the Go heap the states have taken since Reset.
func (f *Folder) HeapBytes() int { return f.heapBytes }

// objectOf returns a cell's object, which it makes if there is none.
func objectOf[T any](f *Folder, c *Cell, size int) *T {
	if c.object == 0 {
		f.objects = append(f.objects, new(T))
		f.heapBytes += size
		c.object = uint32(len(f.objects))
	}
	return f.objects[c.object-1].(*T)
}

// Add folds one well-formed MessagePack value into a state.
func (f *Folder) Add(state []Cell, value []byte) error { return f.take(state, value, false) }

// Merge folds into a state the partial of values that came after those in it.
func (f *Folder) Merge(state []Cell, partial []byte) error { return f.take(state, partial, true) }

func (f *Folder) take(state []Cell, b []byte, partial bool) error {
	i := 0
	if len(f.fields) > 1 {
		i = f.firstField(b)
		if i == abi.Invalid {
			return fmt.Errorf("the stage folds %d fields, but a value is not a tuple of that many", len(f.fields))
		}
	}
	for k := range f.fields {
		fd := &f.fields[k]
		c := &state[fd.cell]
		// Most values are integers or floats for a cell that already holds one.
		if c.kind() == integer && cap(b)-i >= 9 {
			n, size := emitted.QuickInt((*[9]byte)(b[i : i+9]))
			if size != 0 && (fd.op == opSum && c.addInt(n) || fd.op != opSum && c.foldInt(fd.op, n, partial)) {
				i += size
				continue
			}
		} else if c.kind() == float && b[i] == float64Byte && c.foldFloat(fd.op, readFloat(b, i)) {
			i += float64Size
			continue
		}
		if fd.op == opMean && !partial {
			if size := c.addToHeld(b, i); size != 0 {
				state[fd.cell+1].a++
				i += size
				continue
			}
		}
		end := abi.Skip(b, i)
		if err := f.takeField(fd, state, b[i:end], partial); err != nil {
			return err
		}
		i = end
	}
	return nil
}

// firstField returns where the fields of a tuple start, if it has one for each fold.
func (f *Folder) firstField(b []byte) int {
	const fixArray = 0x90
	if len(f.fields) < 16 && int(b[0]) == fixArray+len(f.fields) {
		return 1
	}
	h, i := abi.ReadHead(b, 0)
	if h != (abi.Head{Kind: abi.KindArray, N: uint64(len(f.fields))}) {
		return abi.Invalid
	}
	return i
}

// addToHeld adds the number at b[i] to a sum of its own kind, and returns its size. It returns 0, and changes
// nothing, if that takes more than the cell.
func (c *Cell) addToHeld(b []byte, i int) (size int) {
	if c.kind() == float && b[i] == float64Byte && c.addFloat(readFloat(b, i)) {
		return float64Size
	}
	if c.kind() == integer && cap(b)-i >= 9 {
		if n, size := emitted.QuickInt((*[9]byte)(b[i : i+9])); size != 0 && c.addInt(n) {
			return size
		}
	}
	return 0
}

// foldInt runs any fold but a sum on an integer cell. It reports false, and changes nothing, for a mean.
func (c *Cell) foldInt(op op, n int64, partial bool) bool {
	switch a := int64(c.a); {
	case op == opMin:
		n = min(a, n)
	case op == opMax:
		n = max(a, n)
	case op == opLast:
	case op == opFirst || op == opMean:
		return op == opFirst
	case partial:
		n += a
	default:
		n = a + 1
	}
	c.a = uint64(n)
	return true
}

// foldFloat reports false, and changes nothing, if the fold takes more than the float cell itself.
func (c *Cell) foldFloat(op op, bits uint64) bool {
	switch op {
	case opSum:
		return c.addFloat(bits)
	case opMin, opMax:
		held, rank := order.FloatRank(c.a), order.FloatRank(bits)
		if rank != held && rank < held == (op == opMin) {
			c.a = bits
		}
		return true
	}
	return false
}

func (f *Folder) takeField(fd *field, state []Cell, value []byte, partial bool) error {
	c := &state[fd.cell]
	switch fd.op {
	case opFirst, opLast:
		if c.kind() == empty || fd.op == opLast {
			f.hold(c, value)
		}
		return nil
	case opCount, opCountValues:
		return c.count(value, partial, fd.op == opCount)
	}
	if value[0] == abi.NilByte {
		return nil
	}
	if fd.addsBools && value[0]&^1 == falseByte {
		value = abi.AppendInt(f.left[:0], int64(value[0]-falseByte)) // as Python and JavaScript add them
	}
	switch fd.op {
	case opSum:
		return f.addToSum(c, value)
	case opMean:
		return f.addToMean(c, &state[fd.cell+1], value, partial)
	case opDistinct:
		return f.addToDistinct(fd, c, value, partial)
	case opQuantiles:
		return f.addToQuantiles(fd, c, value, partial)
	}
	return f.choose(fd, c, value)
}

func (c *Cell) count(value []byte, partial, countsNil bool) error {
	c.setKind(integer, 0)
	if partial {
		n, end := abi.ReadInt(value, 0)
		if end == abi.Invalid {
			return errPartial
		}
		c.a += uint64(n)
	} else if countsNil || value[0] != abi.NilByte {
		c.a++
	}
	return nil
}
