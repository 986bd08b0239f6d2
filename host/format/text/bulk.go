package text

import (
	"math/bits"
	"unsafe"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/text/window"
)

// The loops here check once for each record that it fits the batch with slack to spare, and then
// copy and load in fixed widths that may overrun it. Values are written in one width where they
// can be, not the shortest, so that neither these loops nor the guest's mispredict their branches.

const string8Byte = 0xd9

// bytesAt is memory that is addressed without bounds checks. Every supported machine is little-endian,
// with 64-bit integers.
type bytesAt struct{ p unsafe.Pointer }

func unchecked(b []byte) bytesAt { return bytesAt{unsafe.Pointer(unsafe.SliceData(b))} }

func (m bytesAt) half(i int) *uint32      { return (*uint32)(unsafe.Add(m.p, i)) }
func (m bytesAt) sixteen(i int) *[16]byte { return (*[16]byte)(unsafe.Add(m.p, i)) }

func (m bytesAt) copy32(i int, src bytesAt, j int) {
	*m.sixteen(i) = *src.sixteen(j)
	*m.sixteen(i + 16) = *src.sixteen(j + 16)
}

// bulkLines takes lines that are shorter than 64 KiB.
func bulkLines(b *format.Buffer, w *window.Window, x *Index) {
	x.Ahead(w)
	marks := x.Offsets[x.Next:x.Last]
	starts := b.Reserve(w.Base, len(marks))
	src, dst := unchecked(w.Buf), unchecked(b.Data)
	pos, n, limit, count := w.Pos, b.N, len(b.Data)-window.Slack, 0
	crlf := x.LF != x.CR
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
	x.Next, w.Pos = x.Next+k, pos
	b.Keep(count, n)
}

// bulkPairs takes lines of a key and a value, whose separator is a mark.
func bulkPairs(b *format.Buffer, w *window.Window, x *Index) {
	x.Ahead(w)
	starts := b.Reserve(w.Base, x.Last-x.Next)
	out, count, cut := b.Data[:b.N:len(b.Data)], 0, -1
	for _, mark := range x.Offsets[x.Next:x.Last] {
		end := int(mark)
		switch {
		case end < w.Pos: // the LF of a CRLF
			continue
		case w.Buf[end] == x.Separator:
			if cut < 0 {
				cut = end
			}
			continue
		case cut < 0:
			cut = end
		}
		if len(out)+end-w.Pos > len(b.Data)-window.Slack {
			break
		}
		out = AppendShort(append(out, abi.PairByte), w.Buf[w.Pos:cut])
		out = AppendShort(out, w.Buf[min(cut+1, end):end])
		starts[count] = uint32(w.Pos)
		count++
		w.Pos, cut = x.After(w.Buf, end), -1
	}
	b.Keep(count, len(out))
}

// AppendShort appends a string from a window, and may write over the spare capacity of dst.
func AppendShort(dst, s []byte) []byte {
	if len(s) >= 32 || cap(dst)-len(dst) <= 32 {
		return abi.AppendString(dst, s)
	}
	dst = append(dst, 0xa0|byte(len(s)))
	unchecked(dst).copy32(len(dst), unchecked(s), 0)
	return dst[:len(dst)+len(s)]
}
