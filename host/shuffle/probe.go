package shuffle

import (
	"encoding/binary"
	"slices"

	"wasmr/abi"
	"wasmr/abi/order"
)

// probe is an emitted record on its way into the table. Probes go in batches, so that the cache
// misses of their slots overlap.
type probe struct {
	k0, k1 uint64
	meta   uint64 // the key's size; and boxed, unless the value is in n
	n      int64  // an integer to fold, or the start and end of the value in the batch
	hash   uint32
	long   uint32 // where a long key starts in Collector.key
}

const probeBatch = 128

func (c *Collector) readProbes(batch []byte, i int) (n, next int, err error) {
	c.key = c.key[:0]
	for n < probeBatch && i < len(batch) {
		if c.plainKeys && c.foldsInts {
			if n, i = c.readShortProbes(batch, n, i); n == probeBatch || i == len(batch) {
				break
			}
		}
		start := len(c.key)
		partition, _, value, end, err := c.readRecord(batch, i)
		if err != nil {
			return 0, 0, err
		}
		if c.guestPartitions {
			c.key = binary.LittleEndian.AppendUint32(c.key, uint32(partition))
		}
		c.key = slices.Grow(c.key, slack)
		p := &c.probes[n]
		p.k0, p.k1 = c.table.words(c.key[start:])
		p.meta, p.hash, p.long = uint64(len(c.key)-start), uint32(c.table.hash(p.k0, p.k1)), uint32(start)
		if h, _ := abi.ReadHead(batch, value); c.foldsInts && h.Kind == abi.KindInt {
			p.n = int64(h.N)
		} else {
			p.meta, p.n = p.meta|boxed, int64(value)<<32|int64(end-value)
		}
		n, i = n+1, end
	}
	return n, i, nil
}

// readShortProbes is readProbes for as long as keys are short strings and values are small integers,
// as when counting. A key's sort key is then its MessagePack with another first byte.
func (c *Collector) readShortProbes(batch []byte, n, i int) (int, int) {
	t := c.table
	for ; uint(n) < probeBatch && i+32 <= len(batch); n++ {
		record := (*[32]byte)(batch[i:])
		if record[0]&0xf0 != 0xa0 {
			break
		}
		size := 1 + uint64(record[0]&15)
		value := int8(record[size])
		if value < -32 {
			break
		}
		mask, p := &inlineMasks[size], &c.probes[n]
		k0 := binary.LittleEndian.Uint64(record[:])&mask[0]&^0xff | order.TagString
		k1 := binary.LittleEndian.Uint64(record[8:]) & mask[1]
		p.k0, p.k1, p.meta, p.n, p.hash = k0, k1, size, int64(value), uint32(t.hash(k0, k1))
		i += int(size) + 1
	}
	return n, i
}

func (c *Collector) applyProbes(batch []byte, probes []probe) error {
	slots := c.table.slots
	var touched uint64
	for i := range probes {
		touched += slots[int(probes[i].hash)&(len(slots)-1)].meta
	}
	if memory := c.table.memory; !c.sumsInts {
		for i := range probes {
			if s := &slots[int(probes[i].hash)&(len(slots)-1)]; s.meta&boxed != 0 {
				touched += uint64(memory[uint32(s.value)])
			}
		}
	}
	c.sink = touched
	for i := 0; ; i++ {
		if c.sumsInts {
			i += sumProbes(c.table.slots, probes[i:])
		}
		if i == len(probes) {
			return nil
		}
		if err := c.applyProbe(batch, &probes[i]); err != nil {
			return err
		}
	}
}

// sumProbes adds probes to their slots, and returns the index of the first that needs more than that.
func sumProbes(slots []slot, probes []probe) int {
	mask := len(slots) - 1
	for i := range probes {
		p := &probes[i]
		at := int(p.hash)
		s := &slots[at&mask]
		for (s.k0^p.k0)|(s.k1^p.k1)|(s.meta^p.meta) != 0 {
			if s.meta == 0 || p.meta > inlineKey {
				return i
			}
			at++
			s = &slots[at&mask]
		}
		sum := s.value + p.n
		if (sum^s.value)&(sum^p.n) < 0 || p.meta > inlineKey {
			return i
		}
		s.value = sum
	}
	return len(probes)
}

func (c *Collector) applyProbe(batch []byte, p *probe) error {
	key := slot{k0: p.k0, k1: p.k1, meta: p.meta & keySizeMask}
	var long, value []byte
	if key.keySize() > inlineKey {
		long = c.key[p.long:][:key.keySize()]
	}
	if p.meta&boxed != 0 {
		value = batch[p.n>>32:][:uint32(p.n)]
	}
	for range 2 {
		if stored, err := c.store(key, long, value, p.n); stored || err != nil {
			return err
		}
		c.distinct = int64(c.table.keys) > c.tableRecords*3/4
		if err := c.drainTable(); err != nil {
			return err
		}
	}
	// The record is too large for an empty table.
	if long == nil {
		long = c.table.key(nil, &key)
	}
	if value == nil {
		value = abi.AppendInt(nil, p.n)
	}
	return c.addFromTable(long, value)
}
