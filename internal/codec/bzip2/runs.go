package bzip2

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
)

// runs writes out a block's text, in which four equal bytes are followed by a count of more.
type runs struct {
	plain  []byte // comes first,
	repeat int    // then this many
	last   byte   // of these,
	rest   []byte // and then this, with its runs
}

func (r *runs) read(p []byte) (n int) {
	for n < len(p) && len(r.plain)+r.repeat+len(r.rest) > 0 {
		if len(r.plain)+r.repeat == 0 {
			end := min(findRun(r.rest)+4, len(r.rest))
			r.plain, r.rest = r.rest[:end], r.rest[end:]
			if len(r.rest) > 0 {
				r.last, r.repeat, r.rest = r.plain[end-1], int(r.rest[0]), r.rest[1:]
			}
		}
		copied := copy(p[n:], r.plain)
		r.plain, n = r.plain[copied:], n+copied
		same := p[n:min(n+r.repeat, len(p))]
		for i := range same {
			same[i] = r.last
		}
		r.repeat, n = r.repeat-len(same), n+len(same)
	}
	return n
}

// findRun returns where four equal bytes start, or an index with fewer than four from there on.
func findRun(text []byte) (i int) {
	for ; i+8 <= len(text); i += 5 {
		v := binary.LittleEndian.Uint64(text[i:])
		changes := v ^ v>>8
		changes |= changes>>8 | changes>>16 // a byte is zero if it equals the three after it
		if (changes-ones)&^changes&0x8080808080 != 0 {
			break
		}
	}
	for i+4 <= len(text) && binary.LittleEndian.Uint32(text[i:]) != uint32(text[i])*0x01010101 {
		i++
	}
	return i
}

// checksum uses the standard CRC, which is this format's with every bit in the other order.
type checksum struct {
	sum      uint32
	reversed [4 << 10]byte
}

func (c *checksum) add(data []byte) {
	for len(data) > 0 {
		n := copy(c.reversed[:], data)
		for i := 0; i < n; i += 8 {
			word := c.reversed[i : i+8]
			binary.BigEndian.PutUint64(word, bits.Reverse64(binary.LittleEndian.Uint64(word)))
		}
		c.sum, data = crc32.Update(c.sum, crc32.IEEETable, c.reversed[:n]), data[n:]
	}
}

// take returns the sum, and starts another.
func (c *checksum) take() (sum uint32) {
	sum, c.sum = bits.Reverse32(c.sum), 0
	return sum
}
