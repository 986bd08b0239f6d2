package fold

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
)

// A sum is exact until its result is asked for, so the order of its terms cannot matter. Its cell
// takes integers while an int64 holds their sum, and floats while two floats hold theirs. Whatever the
// cell cannot take goes to a bigSum. The cell's kind is float once any term has been a float.

// partialExt is the MessagePack extension of a partial sum. It holds a float cell's a and b, or else
// a whole bigSum, which is longer.
const (
	partialExt   = 0x7f
	twoFloatSize = 16
)

var errOverflow = errors.New("a sum overflows a 64-bit integer; sum decimals with a precision, or floats")

// twoSum returns the rounded sum of a and b, and exactly what the rounding lost. This is Knuth's TwoSum.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	ofB := sum - a
	return sum, (a - (sum - ofB)) + (b - ofB)
}

// addInt reports false, and changes nothing, if an integer cell cannot hold the sum.
func (c *Cell) addInt(n int64) bool {
	a := int64(c.a)
	sum := a + n
	if (sum^a)&(sum^n) < 0 {
		return false
	}
	c.a = uint64(sum)
	return true
}

// addFloat reports false, and changes nothing, if a float cell cannot hold the sum exactly. That is
// also so for a sum that is not finite, since what was lost is then NaN.
func (c *Cell) addFloat(bits uint64) bool {
	high, lost := twoSum(math.Float64frombits(c.a), math.Float64frombits(bits))
	low, lost := twoSum(math.Float64frombits(c.b), lost)
	if lost != 0 {
		return false
	}
	c.a, c.b = math.Float64bits(high), math.Float64bits(low)
	return true
}

func (f *Folder) addToSum(c *Cell, value []byte) error {
	if n, end := emitted.ReadInt(value, 0); end != abi.Invalid {
		f.addInt(c, n)
		return nil
	}
	h, i := abi.ReadHead(value, 0)
	switch {
	case h.Kind == abi.KindFloat:
		f.addFloat(c, math.Float64frombits(h.N))
		return nil
	case h.Kind == abi.KindExt && value[i] == partialExt:
		return f.addPartialSum(c, value[i+1:])
	}
	if wide, end := abi.ReadInt128(value, 0); end != abi.Invalid {
		f.restOf(c).addDigits(order.Widened(wide), 0)
		return nil
	}
	if tagged, end := logical.ReadTagged(value, 0); end != abi.Invalid && tagged.Ext == abi.ExtDecimal {
		rest := f.restOf(c)
		rest.addDigits(order.Widened(tagged.N), tagged.Scale)
		rest.decimal = true
		return nil
	}
	return fmt.Errorf("cannot sum a value of type %s", h.Kind)
}

func (f *Folder) addInt(c *Cell, n int64) {
	if c.kind() == float {
		// A float holds each half exactly.
		f.addFloat(c, float64(n&^math.MaxUint32))
		f.addFloat(c, float64(n&math.MaxUint32))
		return
	}
	c.setKind(integer, 0)
	if !c.addInt(n) {
		f.restOf(c).addDigits(big.NewInt(int64(c.a)), 0)
		c.a = uint64(n)
	}
}

func (f *Folder) addFloat(c *Cell, x float64) {
	if c.kind() != float {
		n := int64(c.a)
		c.a = 0
		c.setKind(float, 0)
		f.addInt(c, n)
	}
	if !c.addFloat(math.Float64bits(x)) {
		f.moveToRest(c).addFloat(x)
	}
}

// restOf returns the bigSum of a cell.
func (f *Folder) restOf(c *Cell) *bigSum {
	if c.kind() == empty {
		c.setKind(integer, 0)
	}
	return objectOf[bigSum](f, c, bigSumSize)
}

// moveToRest leaves the whole of a cell's sum in its bigSum.
func (f *Folder) moveToRest(c *Cell) *bigSum {
	rest := f.restOf(c)
	if c.kind() == float {
		rest.addFloat(math.Float64frombits(c.a))
		rest.addFloat(math.Float64frombits(c.b))
	} else {
		rest.addDigits(big.NewInt(int64(c.a)), 0)
	}
	c.a, c.b = 0, 0
	return rest
}

func (f *Folder) appendPartialSum(dst []byte, c *Cell) []byte {
	if c.object != 0 {
		f.value = f.moveToRest(c).append(f.value[:0])
		return append(abi.AppendExtHead(dst, partialExt, len(f.value)), f.value...)
	}
	if c.kind() != float || math.Float64frombits(c.b) == 0 {
		return f.appendHeld(dst, c)
	}
	dst = abi.AppendExtHead(dst, partialExt, twoFloatSize)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, c.a), c.b)
}

func (f *Folder) addPartialSum(c *Cell, data []byte) error {
	if len(data) == twoFloatSize {
		f.addFloat(c, math.Float64frombits(binary.BigEndian.Uint64(data)))
		f.addFloat(c, math.Float64frombits(binary.BigEndian.Uint64(data[8:])))
		return nil
	}
	var other bigSum
	if !other.parse(data) {
		return errPartial
	}
	if other.float {
		f.addFloat(c, 0)
	}
	f.restOf(c).add(&other)
	return nil
}

// floatSum rounds the sum of a float cell, once.
func (f *Folder) floatSum(c *Cell) float64 {
	if c.object == 0 {
		return math.Float64frombits(c.a) + math.Float64frombits(c.b)
	}
	return f.moveToRest(c).quotient(big.NewInt(1))
}

func (f *Folder) appendSum(dst []byte, declared *abi.Field, c *Cell) ([]byte, error) {
	switch {
	case c.kind() == empty:
		return append(dst, abi.NilByte), nil
	case c.kind() == float && declared.Type == abi.TypeFloat && declared.Bits == 32:
		return binary.BigEndian.AppendUint32(append(dst, float32Byte), math.Float32bits(float32(f.floatSum(c)))), nil
	case c.kind() == float:
		return abi.AppendFloat(dst, f.floatSum(c)), nil
	case c.object == 0 && declared.Type != abi.TypeDecimal:
		return abi.AppendInt(dst, int64(c.a)), nil
	case c.object == 0:
		return appendInteger(dst, declared, abi.Widen(int64(c.a)))
	}
	rest := f.moveToRest(c)
	total := order.Narrowed(&rest.digits)
	if rest.digits.BitLen() > 127 || rest.decimal && logical.Digits(total) > abi.MaxPrecision {
		return dst, fmt.Errorf("a sum overflows the %d digits that a number may have", abi.MaxPrecision)
	}
	if rest.decimal {
		return logical.Tagged{Ext: abi.ExtDecimal, N: total, Scale: rest.scale}.Append(dst), nil
	}
	return appendInteger(dst, declared, total)
}

// appendInteger fails if the declared type cannot hold a total.
func appendInteger(dst []byte, declared *abi.Field, total abi.Int128) ([]byte, error) {
	_, fits := total.Int64()
	switch {
	case declared.Type == abi.TypeDecimal && logical.CheckRange(declared, total) != nil:
		return dst, fmt.Errorf("a sum overflows %s: it is %s; declare a larger precision",
			logical.Name(*declared), logical.AppendDecimal(nil, total, declared.Scale))
	case declared.Type == abi.TypeDecimal, declared.Type == abi.TypeInferred:
		fits = true
	case declared.Type == abi.TypeUint:
		fits = total.High == 0
	}
	if !fits {
		return dst, errOverflow
	}
	return abi.AppendInt128(dst, total), nil
}

func (f *Folder) addToMean(sum, count *Cell, value []byte, partial bool) error {
	if !partial {
		count.a++
		return f.addToSum(sum, value)
	}
	end := abi.Skip(value, 1)
	if value[0] != abi.PairByte || count.count(value[end:], true, false) != nil {
		return errPartial
	}
	if value[1] == abi.NilByte {
		return nil
	}
	return f.addToSum(sum, value[1:end])
}

// appendMean divides the rounded sum of floats, and rounds the exact quotient of other numbers.
func (f *Folder) appendMean(dst []byte, declared *abi.Field, sum *Cell, count int64) []byte {
	const maxExact = 1 << 53 // integers up to this are floats too
	n := int64(sum.a)
	switch {
	case count <= 0:
		return append(dst, abi.NilByte)
	case sum.kind() == float:
		return abi.AppendFloat(dst, f.floatSum(sum)/float64(count))
	case sum.object == 0 && -maxExact <= n && n <= maxExact && float64(count)*math.Pow10(declared.Scale) < maxExact:
		return abi.AppendFloat(dst, float64(n)/(float64(count)*math.Pow10(declared.Scale)))
	}
	divisor := order.PowerOfTen(declared.Scale)
	return abi.AppendFloat(dst, f.moveToRest(sum).quotient(divisor.Mul(divisor, big.NewInt(count))))
}
