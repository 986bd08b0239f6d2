package match

import (
	"math"
	"slices"
	"unicode"
	"unicode/utf8"
)

// class is a set of characters.
type class struct {
	// ascii has, at the index of a character's low four bits, the bit for its high four.
	ascii [16]byte
	// high has all its bits set if the class has every character past ASCII, and else none.
	high   uint32
	ranges []rune // the first and last of each, in order
}

func newClass(ranges []rune) *class {
	c := &class{ranges: slices.Clone(ranges)}
	for r := range rune(utf8.RuneSelf) {
		if c.has(r) {
			c.ascii[r&15] |= 1 << (r >> 4)
		}
	}
	n := len(ranges)
	if n > 0 && ranges[n-2] <= utf8.RuneSelf && ranges[n-1] == unicode.MaxRune {
		c.high = math.MaxUint32
	}
	return c
}

func (c *class) has(r rune) bool {
	i, isBound := slices.BinarySearch(c.ranges, r)
	return isBound || i%2 == 1
}

func (c *class) overlaps(other *class) bool {
	return slices.ContainsFunc(c.ranges, other.has) || slices.ContainsFunc(other.ranges, c.has)
}

// otherASCII returns a class, only for span, of the ASCII characters that c lacks.
func (c *class) otherASCII() *class {
	other := new(class)
	for i, bits := range c.ascii {
		other.ascii[i] = ^bits
	}
	return other
}

// spanPortable returns how many of text's first bytes are ASCII characters of the class or, if
// high is not 0, are past ASCII.
func spanPortable(c *class, high uint32, text []byte) int {
	for i, b := range text {
		if c.ascii[b&15]>>(b>>4)&1 == 0 && (b < utf8.RuneSelf || high == 0) {
			return i
		}
	}
	return len(text)
}

// extent returns where a run that starts at pos may end, at the least and at the most. The least is
// the greater if the run cannot be made.
func (in *instruction) extent(line []byte, pos int) (least, most int) {
	c, rest := in.class, line[pos:]
	if in.max == unbounded && in.min <= 1 && c.high != 0 {
		least, most = pos+in.min, pos+span(c, c.high, rest)
		if in.min == 1 && most > pos && rest[0] >= utf8.RuneSelf {
			_, size := utf8.DecodeRune(rest)
			least = pos + size
		}
		return least, most
	}
	if in.max != unbounded {
		rest = rest[:min(len(rest), in.max)]
	}
	count := span(c, 0, rest)
	least, most = pos+in.min, pos+count
	if count == len(rest) || rest[count] < utf8.RuneSelf {
		return least, most
	}
	for ; count != in.max && most < len(line); count++ {
		r, size := utf8.DecodeRune(line[most:])
		if !c.has(r) {
			break
		}
		most += size
		if count < in.min {
			least += size - 1
		}
	}
	return least, most
}
