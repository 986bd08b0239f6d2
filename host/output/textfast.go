package output

import (
	"encoding/binary"
	"math"
	"math/bits"

	"wasmr/abi"
	"wasmr/internal/overcopy"
)

const (
	piece      = overcopy.Size
	asciiZeros = 0x30303030_30303030
)

// commonLines is the fast path of text output: records of strings, integers of up to 16 digits and flat tuples.
type commonLines struct{ read, written, lines, fields int }

// format stops before the first record that holds anything else, or that is near the end of either
// buffer. That margin lets it move bytes in pieces of a fixed size, and it calls no function, so
// its state stays in registers.
func (c *commonLines) format(out, in []byte) {
	i, o, fields := 0, 0, 0
	for {
		// pending counts the values left in the record, and side is its count at the next key or value.
		for pending, side := 2, 2; pending > 0; pending-- {
			if i > len(in)-piece-1 || o > len(out)-piece {
				return
			}
			from, to := (*[piece + 1]byte)(in[i:i+piece+1]), (*[piece]byte)(out[o:o+piece])
			whole := pending == side
			if whole {
				side--
			}
			switch lead := from[0]; {
			case lead>>5 == 5:
				overcopy.Move(to, (*[piece]byte)(from[1:]))
				size := int(lead & 31)
				to[size] = '\t'
				i, o = i+1+size, o+size+1
			case lead == abi.NilByte && whole:
				i++
				continue
			case lead > 0x90 && lead < 0xa0:
				pending += int(lead & 15)
				i++
				continue
			case lead == 0xd9:
				size := int(from[1])
				if i+2+size+piece > len(in) || o+size+piece > len(out) {
					return
				}
				for n := 0; n < size; n += piece {
					overcopy.Move((*[piece]byte)(out[o+n:o+n+piece]), (*[piece]byte)(in[i+2+n:i+2+n+piece]))
				}
				out[o+size] = '\t'
				i, o = i+2+size, o+size+1
			case lead < 0x80 || lead >= 0xe0 || lead >= 0xcc && lead <= 0xd3:
				v, width := int64(int8(lead)), 0
				if lead&0xe0 == 0xc0 {
					width = 1 << (lead & 3)
					word, unused := binary.BigEndian.Uint64(from[1:]), (64-8*width)&63
					if v = int64(word) >> unused; lead < 0xd0 {
						v = int64(min(word>>unused, math.MaxInt64))
					}
				}
				if v <= -1e16 || v >= 1e16 {
					return
				}
				sign := v >> 63
				to[0] = '-'
				size, n := int(sign&1), uint64((v^sign)-sign)
				digits := eightDigits(uint32(n))
				if n >= 1e8 {
					digits = eightDigits(uint32(n / 1e8))
				}
				zeros := bits.TrailingZeros64(digits|1<<56) >> 3 & 7
				binary.LittleEndian.PutUint64(to[size:], (digits|asciiZeros)>>(8*zeros))
				if size += 8 - zeros; n >= 1e8 {
					binary.LittleEndian.PutUint64(to[size:], eightDigits(uint32(n%1e8))|asciiZeros)
					size += 8
				}
				to[size] = '\t'
				i, o = i+1+width, o+size+1
			default:
				return
			}
			fields++
		}
		if o == c.written {
			return
		}
		out[o-1] = '\n'
		*c = commonLines{read: i, written: o, lines: c.lines + 1, fields: fields}
	}
}

// eightDigits returns the decimal digits of v, which is below 10^8, the first in the lowest byte.
// It halves the lanes of one word, so that the number's length costs no mispredicted branch.
func eightDigits(v uint32) uint64 {
	fours := uint64(v/10000) | uint64(v%10000)<<32
	high := fours * 10486 >> 20 & 0x7f_0000007f
	twos := (fours-100*high)<<16 | high
	high = twos * 103 >> 10 & 0x000f_000f_000f_000f
	return (twos-10*high)<<8 | high
}
