package shuffle

import (
	"encoding/binary"

	"wasmr/abi"
	"wasmr/abi/order"
)

// A table with this many keys is given up, if most were seen only once, before it grows again.
const trialKeys = 1 << 20

// combine takes records into the table, and returns how far it got before the table was given up.
func (c *Collector) combine(batch []byte) (int, error) {
	i := 0
	for i < len(batch) && c.table != nil {
		var n int
		var err error
		if n, i, err = c.readProbes(batch, i); err != nil {
			return 0, err
		}
		c.stats.Records += int64(n)
		c.tableRecords += int64(n)
		if err := c.applyProbes(batch, c.probes[:n]); err != nil {
			return 0, err
		}
		if keys := int64(c.table.keys); c.distinct || keys >= trialKeys && keys > c.tableRecords*7/8 {
			if err := c.drainTable(); err != nil {
				return 0, err
			}
			c.table = nil
		}
	}
	return i, nil
}

// store puts value, or n if that is nil, under a key. It reports false, and changes no slot, if the table is full.
func (c *Collector) store(key slot, long, value []byte, n int64) (bool, error) {
	t := c.table
	s := t.find(key.k0, key.k1, key.keySize(), long)
	if s.meta != 0 {
		if c.folder == nil {
			return t.chain(s, value), nil
		}
		return c.foldInto(s, value, n)
	}
	if t.crowded() {
		if !t.grow() {
			return false, nil
		}
		s = t.find(key.k0, key.k1, key.keySize(), long)
	}
	if long != nil {
		at := t.alloc(len(long))
		if at < 0 {
			return false, nil
		}
		copy(t.memory[at:], long)
		key.k1 = uint64(at)
	}
	switch {
	case value == nil:
		key.value = n
	case c.folder == nil && !t.chain(&key, value), c.folder != nil && !t.box(&key, value):
		return false, nil
	}
	*s = key
	t.keys++
	return true, nil
}

func (c *Collector) foldInto(s *slot, value []byte, n int64) (bool, error) {
	if value == nil && s.meta&boxed == 0 {
		if folded, ok := foldInts(c.folder.folds[0], s.value, n); ok {
			s.value = folded
			return true, nil
		}
	}
	if value == nil {
		value = abi.AppendInt(c.ints[0][:0], n)
	}
	var err error
	if c.folded, err = c.folder.fold(c.folded[:0], c.table.value(c.ints[1][:0], s), value); err != nil {
		key, _ := c.splitTableKey(c.table.key(nil, s))
		return false, &DataError{order.Decode(nil, key), err}
	}
	return c.table.box(s, c.folded), nil
}

// drainTable moves the table's records, combined, to the buffer.
func (c *Collector) drainTable() error {
	t := c.table
	if t.keys == 0 {
		t.reset()
		return nil
	}
	before := c.buffered
	if c.folder == nil {
		if err := c.runCombiner(); err != nil {
			return err
		}
	} else {
		var key []byte
		for i := range t.slots {
			if s := &t.slots[i]; s.meta != 0 {
				key = t.key(key[:0], s)
				if err := c.addFromTable(key, t.value(c.ints[0][:0], s)); err != nil {
					return err
				}
			}
		}
	}
	c.stats.CombineInput += c.tableRecords
	c.stats.CombineOutput += c.buffered - before
	c.tableRecords = 0
	if !c.finishing {
		t.reset()
	}
	return nil
}

// splitTableKey undoes the joining of a sort key and a guest's partition.
func (c *Collector) splitTableKey(joined []byte) (key []byte, partition int) {
	if c.guestPartitions {
		end := len(joined) - 4
		return joined[:end], int(binary.LittleEndian.Uint32(joined[end:]))
	}
	return joined, c.partitionOf(c.order.GroupOf(joined))
}

func (c *Collector) addFromTable(joined, value []byte) error {
	key, partition := c.splitTableKey(joined)
	return c.add(partition, key, value)
}
