package text

import (
	"encoding/binary"
	"math"

	"wasmr/abi"
	"wasmr/host/format/table"
	"wasmr/internal/overcopy"
)

// commonLines is the fast path of text output: records of strings, integers of up to 16 digits and flat tuples.
type commonLines struct {
	dropsNil [2]bool // as in lineWriter

	read, written int // bytes
	lines, fields int
}

// formatPortable stops before the first record that holds anything else, or that is near the end of either
// buffer. That margin lets it move bytes in pieces of a fixed size, and it calls no function, so
// its state stays in registers.
func (c *commonLines) formatPortable(out, in []byte) {
	const piece = overcopy.Size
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
			case lead>>5 == 5: // a string of up to 31 bytes
				overcopy.Move(to, (*[piece]byte)(from[1:]))
				size := int(lead & 31)
				to[size] = '\t'
				i, o = i+1+size, o+size+1
			case lead == abi.NilByte && whole && c.dropsNil[1-side&1]:
				i++
				continue
			case lead > 0x90 && lead < 0xa0: // an array of up to 15 values
				pending += int(lead & 15)
				i++
				continue
			case lead == 0xd9: // a string of up to 255 bytes
				size := int(from[1])
				if i+2+size+piece > len(in) || o+size+piece > len(out) {
					return
				}
				for n := 0; n < size; n += piece {
					overcopy.Move((*[piece]byte)(out[o+n:o+n+piece]), (*[piece]byte)(in[i+2+n:i+2+n+piece]))
				}
				out[o+size] = '\t'
				i, o = i+2+size, o+size+1
			case lead < 0x80 || lead >= 0xe0 || lead >= 0xcc && lead <= 0xd3: // an integer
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
				upper := n
				if n >= 1e8 {
					upper = n / 1e8
				}
				digits, count := table.TrimZeros(table.EightDigits(uint32(upper)))
				binary.LittleEndian.PutUint64(to[size:], digits)
				size += count
				if n >= 1e8 {
					binary.LittleEndian.PutUint64(to[size:], table.EightDigits(uint32(n%1e8)))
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
		c.read, c.written, c.fields = i, o, fields
		c.lines++
	}
}
