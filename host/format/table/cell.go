package table

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// A Cell is where one value lies in a batch: from Start to End, with its head before Body.
type Cell struct {
	abi.Head
	Start, Body, End int
}

// Read takes the value at i, and returns its end.
func (c *Cell) Read(b []byte, i int) int {
	if uint(i) < uint(len(b)) && b[i]>>5 == 5 && i+int(b[i]&31) < len(b) { // a short string
		c.Kind, c.N = abi.KindString, uint64(b[i]&31)
		c.Start, c.Body, c.End = i, i+1, i+1+int(c.N)
		return c.End
	}
	c.Head, c.Body = abi.ReadHead(b, i)
	c.Start, c.End = i, c.Body
	if c.Kind >= abi.KindString {
		c.End = abi.Skip(b, i)
	}
	return c.End
}

// IsPlain reports whether the cell is a string of ASCII with no control character, quote, x or y.
// It may say no near the end of the batch, since it reads whole words.
func (c *Cell) IsPlain(b []byte, x, y byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	if c.Kind != abi.KindString || c.End+16 > len(b) {
		return false
	}
	// marks sets the high bit of each byte that is not plain. A borrow can mark a byte wrongly,
	// but only after one that is rightly marked.
	marks := func(v uint64) uint64 {
		return (v | (v - ' '*ones) | (v ^ '"'*ones - ones) | (v ^ uint64(x)*ones - ones) | (v ^ uint64(y)*ones - ones)) & highs
	}
	for i := c.Body; ; i += 16 {
		words, left := (*[16]byte)(b[i:i+16]), uint(c.End-i)
		low := marks(binary.LittleEndian.Uint64(words[:])) &^ (math.MaxUint64 << (8 * left))
		high := marks(binary.LittleEndian.Uint64(words[8:])) &^ (math.MaxUint64 << (8 * (max(left, 8) - 8)))
		if low|high != 0 {
			return false
		}
		if left <= 16 {
			return true
		}
	}
}

// AppendScalar appends the text of a cell that is not an array or a map. Nil has none.
func (c *Cell) AppendScalar(dst []byte, f *abi.Field, b []byte) ([]byte, error) {
	if c.Kind == abi.KindInt && isPlainInteger(f) {
		return AppendInt(dst, int64(c.N)), nil
	}
	dst, _, err := appendScalar(dst, f, b, c.Start)
	return dst, err
}

// isPlainInteger tests for the commonest type first.
func isPlainInteger(f *abi.Field) bool { return f.Type == abi.TypeInt || !logical.IsCounted(f.Type) }

// AppendInt is strconv.AppendInt, and faster for small numbers.
func AppendInt(dst []byte, v int64) []byte {
	if uint64(v) >= 1e8 {
		return strconv.AppendInt(dst, v, 10)
	}
	digits, count := TrimZeros(EightDigits(uint32(v)))
	return binary.LittleEndian.AppendUint64(dst, digits)[:len(dst)+count]
}

const asciiZeros = 0x30303030_30303030

// EightDigits returns the text of v, which is below 10^8, with leading zeros and with the first digit in
// the lowest byte. It halves the lanes of one word, so that the number's length costs no mispredicted branch.
func EightDigits(v uint32) uint64 {
	fours := uint64(v/10000) | uint64(v%10000)<<32
	high := fours * 10486 >> 20 & 0x7f_0000007f
	twos := (fours-100*high)<<16 | high
	high = twos * 103 >> 10 & 0x000f_000f_000f_000f
	return (twos-10*high)<<8 | high | asciiZeros
}

// TrimZeros takes the leading zeros off what EightDigits returned, and counts the digits that are left.
func TrimZeros(eight uint64) (digits uint64, count int) {
	zeros := bits.TrailingZeros64(eight^asciiZeros|1<<56) >> 3 & 7
	return eight >> (8 * zeros), 8 - zeros
}
