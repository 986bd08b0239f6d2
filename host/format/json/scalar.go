package json

import (
	"encoding/binary"
	"math/bits"
)

// The functions here read common values with no branch on their size, which could not be predicted.
// They look at up to lookahead bytes, which may lie past the end of the line.
const lookahead = 32

func ahead(line []byte, i int) *[lookahead]byte { return (*[lookahead]byte)(line[i : i+lookahead]) }

// plainStringEnd returns the index after the string at i, or 0 if it has escapes or does not end.
func plainStringEnd(line []byte, i int) int {
	value := ahead(line, i)
	first := bits.TrailingZeros64(notPlain(binary.LittleEndian.Uint64(value[1:])))
	second := bits.TrailingZeros64(notPlain(binary.LittleEndian.Uint64(value[9:])))
	size := 1 + (first+second&-(first>>6))>>3
	end := i + size
	if value[size&(lookahead-1)] != '"' {
		end = plainUntil(line, end)
	}
	if end >= len(line) || line[end] != '"' {
		return 0
	}
	return end + 1
}

// shortNumber reads a number that has no exponent and up to 7 characters after its sign. It returns
// the digits as one number, how many of them follow the point, and the size, which is 0 for other text.
func shortNumber(text *[lookahead]byte) (digits int64, places, size int) {
	minus := 0
	if text[0] == '-' {
		minus = 1
	}
	// In word, a digit is a byte from 0 to 9. The three counts are of bits, 8 for each character.
	word := binary.LittleEndian.Uint64(text[minus:]) ^ '0'*ones
	notDigits := ((word + 0x76*ones) | word) & highs
	whole := uint(bits.TrailingZeros64(notDigits)) &^ 7
	all, digitBits, packed := whole, whole, word
	if byte(word>>(whole&63)) == '.'^'0' {
		all = uint(bits.TrailingZeros64(notDigits&(notDigits-1))) &^ 7
		before := uint64(1)<<(whole&63) - 1
		digitBits, packed = all-8, word&before|word>>8&^before
		if digitBits == whole {
			return 0, 0, 0
		}
	}
	leadingZero := word&0xff|notDigits&0x8000 == 0
	if whole == 0 || all == 64 || leadingZero || byte(word>>(all&63))|0x20 == ('e'^'0')|0x20 {
		return 0, 0, 0
	}
	// Each step adds neighbours, which makes numbers of two digits, of four, and of eight.
	packed <<= -digitBits & 63
	packed = packed * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	packed = packed * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(packed * (10000<<32 + 1) >> 32), int(digitBits-whole) >> 3, minus + int(all>>3)
}
