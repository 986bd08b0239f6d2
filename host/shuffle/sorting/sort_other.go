//go:build !amd64

package sorting

const fewWords = 9

func (p *packing) run(data []byte, offsets []uint32, words []int64) {
	p.runPortable(data, offsets, words)
}

func divide(to, from []int64, pivot int64) int { return dividePortable(to, from, pivot) }

func sortFew(to, from []int64) { sortFewPortable(to, from) }
