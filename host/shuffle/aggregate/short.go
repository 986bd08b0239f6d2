package aggregate

import (
	"encoding/binary"

	"wasmr/abi/order"
)

// shortSums reads records whose keys are short strings and whose values are small integers, as when
// counting words.
//
// Where there is assembly for it, each record waits in a ring while its slot is fetched, and is then added
// there without ever being a probe. Only those that are not found at once become probes. The folds
// are exact, so it does not matter that other records overtake those in the ring.
type shortSums struct {
	ring [ringSize]waiting
	// next is the offset in ring, in bytes, of the record that has waited longest.
	next   int //nolint:unused // the assembly uses it
	summed int // records that were added to their slots
}

// waiting is the fields of a probe that a short record needs. Its size is 0 if there is no record.
type waiting struct {
	k0, k1     uint64
	n          int64
	size, hash uint32
}

const (
	ringSize   = 64
	shortReach = 32 // bytes that are read at the start of a record
)

// flush empties the ring, and appends its records to probes.
func (s *shortSums) flush(probes []probe) []probe {
	for i := range s.ring {
		if w := &s.ring[i]; w.size != 0 {
			probes = append(probes, probe{k0: w.k0, k1: w.k1, meta: uint64(w.size), n: w.n, hash: w.hash})
			*w = waiting{}
		}
	}
	return probes
}

// readShort adds to the first n probes for as long as the records from batch[i] on are short. It returns
// how many probes there then are, and the position after them.
func readShort(t *table, probes *[probeBatch]probe, n int, batch []byte, i int) (int, int) {
	for ; uint(n) < probeBatch && i+shortReach <= len(batch); n++ {
		record := (*[shortReach]byte)(batch[i:])
		if record[0]&0xf0 != 0xa0 {
			break
		}
		size := 1 + uint64(record[0]&15)
		value := int8(record[size])
		if value < -32 {
			break
		}
		// The sort key is the MessagePack string with another first byte.
		mask, p := &inlineMasks[size], &probes[n]
		k0 := binary.LittleEndian.Uint64(record[:])&mask[0]&^0xff | order.TagString
		k1 := binary.LittleEndian.Uint64(record[8:]) & mask[1]
		p.k0, p.k1, p.meta, p.n, p.hash = k0, k1, size, int64(value), t.hash(k0, k1)
		i += int(size) + 1
	}
	return n, i
}
