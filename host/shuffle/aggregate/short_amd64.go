package aggregate

import "wasmr/abi/order"

// The assembly sees only this package's constants.
const tagString = order.TagString //nolint:unused // it uses it

// take is readShort, but adds most records to their slots at once.
func (s *shortSums) take(t *table, probes *[probeBatch]probe, n int, batch []byte, i int) (int, int) {
	if i+shortReach > len(batch) || batch[i]&0xf0 != 0xa0 {
		return n, i
	}
	made, read := sumShort(s, t, probes[n:], batch[i:len(batch)-shortReach+1])
	return n + made, i + read
}

// sumShort takes records that start in batch, until probes is full. Neither may be empty.
//
//go:noescape
func sumShort(s *shortSums, t *table, probes []probe, batch []byte) (made, read int)
