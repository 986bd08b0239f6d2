package output

import (
	"encoding/binary"
	"math"
	"math/bits"

	"wasmr/abi"
)

// A cell is where one value lies in a batch.
type cell struct {
	abi.Head
	start, body, end int
}

// read takes the value at i, and returns its end.
func (c *cell) read(b []byte, i int) int {
	if uint(i) < uint(len(b)) && b[i]>>5 == 5 && i+int(b[i]&31) < len(b) {
		c.Kind, c.N = abi.KindString, uint64(b[i]&31)
		c.start, c.body, c.end = i, i+1, i+1+int(c.N)
		return c.end
	}
	c.Head, c.body = abi.ReadHead(b, i)
	if c.start, c.end = i, c.body; c.Kind >= abi.KindString {
		c.end = abi.Skip(b, i)
	}
	return c.end
}

// isPlain reports whether the cell is a string of ASCII with no control character, quote, x or y.
// It may say no near the end of the batch, since it reads whole words.
func (c *cell) isPlain(b []byte, x, y byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	if c.Kind != abi.KindString || c.end+16 > len(b) {
		return false
	}
	// A borrow can mark a byte wrongly, but only after one that is rightly marked.
	marks := func(v uint64) uint64 {
		return (v | (v - ' '*ones) | (v ^ '"'*ones - ones) | (v ^ uint64(x)*ones - ones) | (v ^ uint64(y)*ones - ones)) & highs
	}
	for i := c.body; ; i += 16 {
		words, left := (*[16]byte)(b[i:i+16]), uint(c.end-i)
		low, high := marks(binary.LittleEndian.Uint64(words[:])), marks(binary.LittleEndian.Uint64(words[8:]))
		if low&^(math.MaxUint64<<(8*left))|high&^(math.MaxUint64<<(8*(max(left, 8)-8))) != 0 {
			return false
		}
		if left <= 16 {
			return true
		}
	}
}

// appendScalar appends a bool or a number, and nothing for anything else.
func (c *cell) appendScalar(dst, b []byte) []byte {
	if c.Kind != abi.KindInt || c.N >= 1e8 {
		return appendScalar(dst, c.Head, b[c.start])
	}
	digits := eightDigits(uint32(c.N))
	zeros := bits.TrailingZeros64(digits|1<<56) >> 3 & 7
	return binary.LittleEndian.AppendUint64(dst, (digits|asciiZeros)>>(8*zeros))[:len(dst)+8-zeros]
}
