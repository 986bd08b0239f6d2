package input

import (
	"math/bits"
	"unsafe"

	"wasmr/abi"
)

// The loops here check once for each record that it fits the batch with slack to spare, and then
// copy and load in fixed widths that may overrun it. Values are written in one width where they
// can be, not the shortest, so that neither these loops nor the guest's mispredict their branches.
const (
	string8Byte = 0xd9
	int32Byte   = 0xd2
	int64Byte   = 0xd3
)

// bytesAt is memory that is addressed without bounds checks. Every supported machine is little-endian,
// with 64-bit integers.
type bytesAt struct{ p unsafe.Pointer }

func unchecked[T any](b []T) bytesAt { return bytesAt{unsafe.Pointer(unsafe.SliceData(b))} }

func (m bytesAt) half(i int) *uint32      { return (*uint32)(unsafe.Add(m.p, i)) }
func (m bytesAt) word(i int) *int         { return (*int)(unsafe.Add(m.p, i)) }
func (m bytesAt) sixteen(i int) *[16]byte { return (*[16]byte)(unsafe.Add(m.p, i)) }

func (m bytesAt) copy32(i int, src bytesAt, j int) {
	*m.sixteen(i) = *src.sixteen(j)
	*m.sixteen(i + 16) = *src.sixteen(j + 16)
}

// bulkLines takes lines that are shorter than 64 KiB.
func bulkLines(b *batch, w *window, x *index) {
	x.ahead(w, false)
	marks := x.marks[x.next:x.last]
	starts := b.reserve(w.base, len(marks))
	src, dst := unchecked(w.buf), unchecked(b.buf)
	pos, n, limit, count := w.pos, b.n, len(b.buf)-slack, 0
	crlf := x.set.lf != x.set.cr
	k := 0
	for ; k < len(marks); k++ {
		end := int(marks[k])
		size := end - pos
		if n+size > limit {
			break
		}
		if size < 256 {
			*dst.half(n) = string8Byte | uint32(size)<<8
			n += 2
		} else {
			*dst.half(n) = string8Byte + 1 | uint32(bits.ReverseBytes16(uint16(size)))<<8
			n += 3
		}
		dst.copy32(n, src, pos)
		dst.copy32(n+32, src, pos+32)
		*dst.sixteen(n + 64) = *src.sixteen(pos + 64)
		for i := 80; i < size; i += 32 {
			dst.copy32(n+i, src, pos+i)
		}
		n += size
		starts[count] = uint32(pos)
		count++
		pos = end + 1
		if uint16(*src.half(end)) == '\r'|'\n'<<8 && crlf {
			pos++
			k++
		}
	}
	x.next, w.pos = x.next+k, pos
	b.keep(count, n)
}

// bulkPairs takes lines of a key and a value, whose separator is a mark.
func bulkPairs(b *batch, w *window, x *index) {
	x.ahead(w, false)
	starts := b.reserve(w.base, x.last-x.next)
	out, count, cut := b.buf[:b.n], 0, -1
	for _, mark := range x.marks[x.next:x.last] {
		end := int(mark)
		switch {
		case end < w.pos: // the LF of a CRLF
			continue
		case w.buf[end] == x.set.separator:
			if cut < 0 {
				cut = end
			}
			continue
		case cut < 0:
			cut = end
		}
		if len(out)+end-w.pos > len(b.buf)-slack {
			break
		}
		out = appendShort(append(out, abi.PairByte), w.buf[w.pos:cut])
		out = appendShort(out, w.buf[min(cut+1, end):end])
		starts[count] = uint32(w.pos)
		count++
		w.pos, cut = x.set.after(w.buf, end), -1
	}
	b.keep(count, len(out))
}

// appendShort appends a string from a window to a batch that has slack to spare.
func appendShort(dst, s []byte) []byte {
	if len(s) >= 32 {
		return abi.AppendString(dst, s)
	}
	dst = append(dst, 0xa0|byte(len(s)))
	unchecked(dst).copy32(len(dst), unchecked(s), 0)
	return dst[:len(dst)+len(s)]
}
