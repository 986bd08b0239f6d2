package fold

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"wasmr/abi"
	"wasmr/host/shuffle/emitted"
)

const (
	falseByte   = 0xc2 // and true is the next
	float32Byte = 0xca
	float64Byte = 0xcb
	float64Size = 9

	maxShort = 16 // bytes of a value that a cell holds itself
)

func readFloat(b []byte, i int) (bits uint64) { return binary.BigEndian.Uint64(b[i+1:]) }

// hold makes a cell hold a copy of value.
func (f *Folder) hold(c *Cell, value []byte) {
	if n, end := emitted.ReadInt(value, 0); end != abi.Invalid {
		c.a = uint64(n)
		c.setKind(integer, 0)
		return
	}
	switch {
	case value[0] == float64Byte:
		c.a = readFloat(value, 0)
		c.setKind(float, 0)
	case len(value) <= maxShort && c.kind() != long:
		var padded [maxShort]byte
		copy(padded[:], value)
		c.a, c.b = binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
		c.setKind(short, len(value))
	default:
		f.holdLong(c, value)
	}
}

// holdLong uses the cell's room again if it can. Once a cell has an object, its long values go there.
func (f *Folder) holdLong(c *Cell, value []byte) {
	if c.object == 0 && (c.kind() != long || len(value) > int(c.b)) {
		room := len(value) + len(value)/4
		if room > cap(f.values)-len(f.values) {
			objectOf[[]byte](f, c, 64)
		} else {
			c.a, c.b = uint64(len(f.values)), uint64(room)
			f.values = f.values[:len(f.values)+room]
		}
	}
	c.setKind(long, len(value))
	if c.object == 0 {
		copy(f.values[c.a:], value)
		return
	}
	held := objectOf[[]byte](f, c, 0)
	f.heapBytes -= cap(*held)
	*held = append((*held)[:0], value...)
	f.heapBytes += cap(*held)
}

// appendHeld appends the value that a cell holds, or nil.
func (f *Folder) appendHeld(dst []byte, c *Cell) []byte {
	switch c.kind() {
	case empty:
		return append(dst, abi.NilByte)
	case integer:
		return abi.AppendInt(dst, int64(c.a))
	case float:
		return abi.AppendFloat(dst, math.Float64frombits(c.a))
	case short:
		size := len(dst) + c.valueSize()
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, c.a), c.b)[:size]
	}
	if c.object != 0 {
		return append(dst, *objectOf[[]byte](f, c, 0)...)
	}
	return append(dst, f.values[c.a:][:c.valueSize()]...)
}

// choose keeps the lesser or the greater of a cell's value and a later one, and the earlier on a tie.
func (f *Folder) choose(fd *field, c *Cell, value []byte) (err error) {
	f.right, _, _, err = fd.order.Append(f.right[:0], value, 0)
	if err != nil {
		return fmt.Errorf("min and max go by key order: %w", err)
	}
	if c.kind() != empty {
		f.value = f.appendHeld(f.value[:0], c)
		f.left, _, _, _ = fd.order.Append(f.left[:0], f.value, 0) // it passed the test above when it came
		comparison := bytes.Compare(f.right, f.left)
		if comparison == 0 || comparison < 0 != (fd.op == opMin) {
			return nil
		}
	}
	f.hold(c, value)
	return nil
}
