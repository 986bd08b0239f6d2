package order

import (
	"encoding/binary"
	"math/bits"

	"wasmr/abi"
)

// Most tuples hold only strings and integers. These functions move such a tuple by the word, where both
// buffers have room for a window, and they call nothing. They leave any other to the general code.

// A window is indexed by a byte, and so needs no bounds checks. What follows is room to overrun.
type window [256 + 32]byte

// Room is the spare capacity with which Append and Decode are quickest.
const Room = len(window{})

// mostFlat is where a flat tuple must end, so that one more field's head and an integer stay within a byte's reach.
const mostFlat = 240

// First bytes in MessagePack.
const (
	fixStr   = 0xa0
	fixArray = 0x90
	str8     = 0xd9
)

func (w *window) word(i int) uint64         { return binary.LittleEndian.Uint64(w[i&255:]) }
func (w *window) setWord(i int, v uint64)   { binary.LittleEndian.PutUint64(w[i&255:], v) }
func (w *window) number(i int) uint64       { return binary.BigEndian.Uint64(w[i&255:]) }
func (w *window) setNumber(i int, v uint64) { binary.BigEndian.PutUint64(w[i&255:], v) }

// spare returns the window after the end of dst, which must have room.
func spare(dst []byte) *window { return (*window)(dst[len(dst) : len(dst)+Room]) }

// escapable is 0 unless one of a word's bytes is 0 or 1; then its lowest set bit is in the first that is.
func escapable(w uint64) uint64 {
	const ones = 0x0101010101010101
	return (w - 2*ones) &^ w & (0x80 * ones)
}

// plainRun counts the bytes of two words before the first 0 or 1.
func plainRun(a, b uint64) int {
	low, high := bits.TrailingZeros64(escapable(a))>>3, bits.TrailingZeros64(escapable(b))>>3
	return low + high&-(low>>3)
}

// encodeFlat is appendTuple for the short tuple that starts in. size is 0 if it is not flat.
func (o *Order) encodeFlat(out, in *window) (size, group, read int) {
	out[0] = TagTuple
	i, n := 1, 1
	for field := range int(in[0] & 15) {
		var flip uint64
		if o.Reversed(field) {
			flip--
		}
		if first := in[i&255]; first>>5 == fixStr>>5 || first == str8 {
			size := int(first & 31)
			if first == str8 {
				i++
				size = int(in[i&255])
			}
			out[n&255] = TagString ^ byte(flip)
			i, n = i+1, n+1
			for done := 0; ; done += 16 {
				a, b := in.word(i+done), in.word(i+done+8)
				out.setWord(n+done, a^flip)
				out.setWord(n+done+8, b^flip)
				if run := plainRun(a, b); done+run >= size {
					break
				} else if run < 16 {
					return 0, 0, 0
				}
			}
			out[(n+size)&255] = tagEnd ^ byte(flip)
			i, n = i+size, n+size+1
		} else {
			v, word := int64(int8(first)), in.number(i+1)
			switch {
			case v >= -32:
				i++
			case first == 0xd2:
				v, i = int64(word)>>32, i+5
			case first == 0xd3:
				v, i = int64(word), i+9
			case first >= 0xcc && first <= 0xce:
				width := 1 << (first & 3)
				v, i = int64(word>>((64-8*width)&63)), i+1+width
			default:
				return 0, 0, 0
			}
			if o.ByValue {
				out[n&255] = tagNumber ^ byte(flip)
				n++
			}
			tag, word, width := intParts(uint64(v), v < 0)
			out[n&255] = tag ^ byte(flip)
			out.setNumber(n+1, word^flip)
			n += 1 + width
			if o.ByValue {
				out[n&255] = noFraction ^ byte(flip)
				n++
			}
		}
		if max(i, n) > mostFlat {
			return 0, 0, 0
		}
		if field+1 == o.Group {
			group = n
		}
	}
	out[n&255] = tagEnd
	if group == 0 {
		group = n + 1
	}
	return n + 1, group, i
}

// decodeFlat is Decode for the tuple that starts in, which is no longer than mostFlat. It returns 0 if that is not flat.
func decodeFlat(out, in *window) (size int) {
	i, n, fields := 1, 1, 0
	for ; in[i&255] != tagEnd; fields++ {
		flip := uint64(int8(flipOf(in[i&255])))
		tag := in[i&255] ^ byte(flip)
		i++
		if tag == TagString {
			size := 0
			for run := 16; run == 16; size += run {
				a, b := in.word(i+size)^flip, in.word(i+size+8)^flip
				out.setWord(n+1+size, a)
				out.setWord(n+9+size, b)
				run = plainRun(a, b)
			}
			if in[(i+size)&255] != tagEnd^byte(flip) || n+size > mostFlat {
				return 0
			}
			out[n&255] = fixStr | byte(size)
			if size >= 32 {
				out[n&255], out[(n+1)&255] = str8, byte(size)
				n++
				for done := 0; done < size; done += 8 {
					out.setWord(n+1+done, in.word(i+done)^flip)
				}
			}
			i, n = i+size+1, n+size+1
			continue
		}
		byValue := tag == tagNumber
		if byValue {
			tag = in[i&255] ^ byte(flip)
			i++
		}
		width := int(tag - TagZero)
		if width > 8 || n > mostFlat {
			return 0
		}
		v := (in.number(i) ^ flip) >> (64 - 8*uint(width))
		i += width
		if byValue {
			if in[i&255] != noFraction^byte(flip) {
				return 0
			}
			i++
		}
		if v < 128 {
			out[n&255] = byte(v)
			n++
			continue
		}
		form := bits.Len(uint(width - 1))
		out[n&255] = 0xcc + byte(form)
		out.setNumber(n+1, v<<((64-8<<form)&63))
		n += 1 + 1<<form
	}
	if fields > 15 {
		return 0
	}
	out[0] = fixArray | byte(fields)
	return n
}

func firstByte(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return abi.NilByte
}
