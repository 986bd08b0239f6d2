package sorting

import (
	"golang.org/x/sys/cpu"

	"wasmr/host/shuffle/segment"
)

var (
	hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT
	// PEXT is slower than the portable loop on AMD's processors before Zen 3, which are those that lack ERMS.
	hasQuickPEXT = hasAVX2 && cpu.X86.HasBMI2 && cpu.X86.HasERMS
)

// fewWords is how many sortFew takes.
const fewWords = 32

// The assembly sees only this package's constants.
//
//nolint:unused // it uses them
const (
	wideSizes     = segment.WideSizes
	maxRecordHead = segment.MaxRecordHead
)

func (p *packing) run(data []byte, offsets []uint32, words []int64) {
	if !hasQuickPEXT {
		p.runPortable(data, offsets, words)
		return
	}
	packPEXT(p, &data[0], offsets, &words[0])
}

func divide(to, from []int64, pivot int64) int {
	if !hasAVX2 {
		return dividePortable(to, from, pivot)
	}
	return divideAVX2(&to[0], from, pivot)
}

func sortFew(to, from []int64) {
	if !hasAVX2 {
		sortFewPortable(to, from)
		return
	}
	sortFewAVX2(&to[0], from)
}

// lessFirst is the shuffles, in halves of words, that move the words of a mask before the others.
//
//nolint:unused // the assembly uses it
var lessFirst = func() (shuffles [16][8]uint32) {
	for mask := range shuffles {
		order := shuffles[mask][:0]
		for _, wanted := range []int{1, 0} {
			for word := range uint32(4) {
				if mask>>word&1 == wanted {
					order = append(order, 2*word, 2*word+1)
				}
			}
		}
	}
	return shuffles
}()

// These are their portable twins, for at least one word.

//go:noescape
func packPEXT(p *packing, data *byte, offsets []uint32, words *int64)

//go:noescape
func divideAVX2(to *int64, from []int64, pivot int64) (less int)

//go:noescape
func sortFewAVX2(to *int64, from []int64)
