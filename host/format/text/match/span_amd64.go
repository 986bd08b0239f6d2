package match

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

// span is spanPortable, and may read the spare capacity of text.
func span(c *class, high uint32, text []byte) int {
	const vectorSize = 32
	if !hasAVX2 || cap(text)-len(text) < vectorSize {
		return spanPortable(c, high, text)
	}
	return spanAVX2(&c.ascii, high, text)
}

//go:noescape
func spanAVX2(ascii *[16]byte, high uint32, text []byte) int
