package input

import (
	"math"
	"math/bits"
	"unsafe"
)

// The loops here check once for each record that it fits the batch with slack to spare, and then
// copy and load in fixed widths that may overrun it. Values are written in one width where they
// can be, not the shortest, so that neither these loops nor the guest's mispredict their branches.
const (
	string8Byte = 0xd9
	int32Byte   = 0xd2
	int64Byte   = 0xd3
	float64Byte = 0xcb
)

// bytesAt is memory that is addressed without bounds checks. Every supported machine is little-endian.
type bytesAt struct{ p unsafe.Pointer }

func unchecked(b []byte) bytesAt { return bytesAt{unsafe.Pointer(unsafe.SliceData(b))} }

func (m bytesAt) byte(i int) *byte         { return (*byte)(unsafe.Add(m.p, i)) }
func (m bytesAt) word(i int) *uint64       { return (*uint64)(unsafe.Add(m.p, i)) }
func (m bytesAt) half(i int) *uint32       { return (*uint32)(unsafe.Add(m.p, i)) }
func (m bytesAt) sixteen(i int) *[16]byte  { return (*[16]byte)(unsafe.Add(m.p, i)) }
func (m bytesAt) slice(i, size int) []byte { return unsafe.Slice(m.byte(i), size) }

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

// bulk takes rows that have the expected number of fields, no quotes, and plainly written values.
func (t *table) bulk(b *batch, w *window, x *index) {
	x.ahead(w, t.quoted)
	if x.last-x.next < t.width {
		return
	}
	x.marks[x.next-1] = uint32(w.pos - 1) // each field starts after the mark before it
	starts := b.reserve(w.base, (x.last-x.next)/t.width)
	src, dst := unchecked(w.buf), unchecked(b.buf)
	marks := bytesAt{unsafe.Pointer(&x.marks)}
	n, limit, count := b.n, len(b.buf)-slack-9*len(t.columns), 0
	k, last, width := 4*x.next, 4*x.last, 4*t.width
	set, headerStart := x.set, uint32(1)
	if len(t.header) >= 3 {
		headerStart = uint32(t.header[0])<<8 | uint32(t.header[1])<<16 | uint32(t.header[2])<<24
	}
rows:
	for k+width <= last {
		pos, end := int(*marks.half(k - 4)+1), int(*marks.half(k + width - 4))
		next := k + width
		for ; *src.byte(end) == set.separator && t.open && next < last; next += 4 {
			end = int(*marks.half(next))
		}
		if c := *src.byte(end); c != set.lf {
			if c != set.cr {
				break
			}
			if *src.byte(end + 1) == '\n' {
				if next += 4; next > last {
					break
				}
			}
		}
		for i := k; i < k+width-4; i += 4 {
			if *src.byte(int(*marks.half(i))) != set.separator {
				break rows
			}
		}
		if n+end-pos > limit {
			break
		}
		if c := *src.byte(pos); c <= ' ' || c == set.separator || end == pos {
			if c = *src.byte(max(end-1, pos)); c <= ' ' || c == set.separator || end == pos {
				break // the row may be blank
			}
		}
		if first := *src.half(pos) << 8; first == headerStart || first == 0xbfbbef<<8 {
			break // the row may repeat the header
		}
		out := n + 1
		*dst.byte(n) = 0x90 | byte(len(t.columns))
		if len(t.columns) > 15 {
			*dst.half(n) = 0xdc | uint32(bits.ReverseBytes16(uint16(len(t.columns))))<<8
			out += 2
		}
		for i := range t.columns {
			c := &t.columns[i]
			at := k + 4*c.field
			from := int(*marks.half(at - 4) + 1)
			size := int(*marks.half(at)) - from
			if c.kind == kindString {
				if uint(size-1) < 31 {
					*dst.byte(out) = 0xa0 | byte(size)
					dst.copy32(out+1, src, from)
					out += 1 + size
					continue
				}
			} else if c.kind >= kindInt {
				// Up to eight characters after the sign are parsed as one word, with no branch on their values.
				negative := 0
				if *src.byte(from) == '-' {
					negative = 1
				}
				if chars := size - negative; uint(chars-1) < 8 {
					v := (*src.word(from + negative) ^ '0'*ones) << (uint(64-8*chars) & 63)
					point, places := c.point, c.Scale
					if c.kind == kindFloat {
						point = zeroBytes(v^('.'^'0')*ones) >> 7
						point &= -point
						places = bits.LeadingZeros64(point) >> 3 & 7
					}
					// The point gives way to the digits before it. If it is not where it should be, what
					// is there fails the test for digits.
					wrong := (v ^ ('.'^'0')*point) & (0xff * point)
					if point != 0 {
						v = v&^(point<<8-1) | v&(point-1)<<8
					}
					if wrong|(v+0x76*ones|v)&highs == 0 && chars > places && (point == 0 || places > 0) {
						number := eightDigits(v)
						if c.kind == kindFloat {
							*dst.byte(out) = float64Byte
							*dst.word(out + 1) = bits.ReverseBytes64(math.Float64bits(float64(int64(number))/powers[places&15]) | uint64(negative)<<63)
							out += 9
						} else {
							*dst.byte(out) = int32Byte
							*dst.half(out + 1) = bits.ReverseBytes32(uint32(int(number) ^ -negative + negative))
							out += 5
						}
						continue
					}
				}
			} else if c.kind == kindNil && (size > 0 || !t.blanks) {
				*dst.byte(out) = 0xc0
				out++
				continue
			}
			if out = t.bulkValue(c, b.buf[:out:len(b.buf)], src.slice(from, size)); out < 0 {
				break rows
			}
		}
		starts[count] = uint32(pos)
		count++
		n, k = out, next
	}
	x.next, w.pos = k/4, int(*marks.half(k - 4)+1)
	b.keep(count, n)
}

// bulkValue appends a less plain value to dst, which has room for it, and returns the new length.
// It returns -1 if the whole row needs a closer look.
func (t *table) bulkValue(c *column, dst, field []byte) int {
	if len(field) == 0 && t.blanks {
		return -1
	}
	dst, err := c.appendText(dst, field, false)
	if err != nil {
		return -1
	}
	return len(dst)
}

// eightDigits returns the number whose digits are the bytes of v, the first being the lowest byte.
func eightDigits(v uint64) uint64 {
	v = (v*10 + v>>8) & 0x00ff00ff00ff00ff
	v = (v*100 + v>>16) & 0x0000ffff0000ffff
	return (v*10000 + v>>32) & 0xffffffff
}
