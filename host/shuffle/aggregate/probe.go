package aggregate

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
)

// probe is an emitted record on its way into the table. Probes go in batches, so that the cache
// misses of their slots overlap.
//
// k0, k1 and meta are as in the slot that the record would have by itself, except that k1 is 0 for a
// long key, whose bytes are tag and rest. Without the flag indirect, the value is n. With it, the high
// and low halves of n are where the value starts and ends in the batch.
type probe struct {
	k0, k1 uint64
	meta   uint64
	n      int64
	hash   uint32
	tag    byte
	rest   []byte
}

const probeBatch = 128

func (p *probe) keySize() int     { return int(p.meta & (indirect - 1)) }
func (p *probe) isIndirect() bool { return p.meta&indirect != 0 }

// value returns the value of an indirect probe.
func (p *probe) value(batch []byte) []byte { return batch[p.n>>32 : uint32(p.n)] }

func (p *probe) appendKey(dst []byte) []byte {
	if p.keySize() > inlineKey {
		return append(append(dst, p.tag), p.rest...)
	}
	return appendInline(dst, p.k0, p.k1, p.keySize())
}

// inlining says which values a probe holds as an integer to be added.
type inlining uint8

const (
	inlineNone inlining = iota
	inlineInts          // those that are integers
	inlineOnes          // all, as 1
)

// prober turns a batch into probes.
type prober struct {
	parser     emitted.Parser
	plainKeys  bool // keys are ascending, and no partition comes before them
	inlining   inlining
	mayBeShort bool   // the last value suggests that short will take the next record
	keys       []byte // the sort keys of the probes that needed one made
	probes     [probeBatch]probe
	short      shortSums
}

// read returns the probes of the records from batch[i] on, and the position after them.
func (r *prober) read(t *table, batch []byte, i int) (_ []probe, next int, err error) {
	r.keys = r.keys[:0]
	n := 0
	for ; n < probeBatch && i < len(batch); n++ {
		if r.mayBeShort {
			n, i = r.short.take(t, &r.probes, n, batch, i)
			if n == probeBatch || i == len(batch) {
				break
			}
		}
		p := &r.probes[n]
		value := r.readPlainKey(t, p, batch, i)
		if value == abi.Invalid {
			value, i, err = r.readKey(t, p, batch, i)
		} else {
			i, err = emitted.PairEnd(batch, i, value)
		}
		if err != nil {
			return nil, 0, err
		}
		r.setValue(p, batch, value, i)
		r.mayBeShort = i-value == 1 && r.inlining == inlineInts && r.plainKeys
	}
	return r.probes[:n], i, nil
}

// readPlainKey sets a probe's key straight from an integer or a string, and returns where the value
// starts. It returns abi.Invalid for a key that needs more than that.
func (r *prober) readPlainKey(t *table, p *probe, batch []byte, i int) int {
	const fixStr, str8 = 0xa0, 0xd9
	if !r.plainKeys || i+2+inlineKey > len(batch) {
		return abi.Invalid
	}
	size := int(batch[i] - fixStr)
	switch {
	case size < inlineKey:
		t.setInlineKey(p, order.TagString, (*[inlineKey]byte)(batch[i:]), 1+size)
		return i + 1 + size
	case batch[i] == str8:
		i++
		size = int(batch[i])
	case size >= 32:
		n, width := emitted.QuickInt((*[9]byte)(batch[i:]))
		if width == 0 || r.parser.Order.ByValue {
			return abi.Invalid
		}
		k0, k1, size := order.IntKey(n)
		p.k0, p.k1, p.meta, p.hash = k0, k1, uint64(size), t.hash(k0, k1)
		return i + width
	}
	end := i + 1 + size
	if end > len(batch) {
		return abi.Invalid
	}
	t.setKey(p, order.TagString, batch[i:end])
	return end
}

// readKey sets a probe's key to the record's sort key, followed by the guest's partition if it chooses one.
func (r *prober) readKey(t *table, p *probe, batch []byte, i int) (value, end int, err error) {
	start := len(r.keys)
	keys, record, err := r.parser.Parse(r.keys, batch, i)
	if err != nil {
		return 0, 0, err
	}
	if r.parser.Guest {
		keys = binary.LittleEndian.AppendUint32(keys, uint32(record.Partition))
	}
	r.keys = slices.Grow(keys, 2*inlineKey)
	t.setKey(p, r.keys[start], r.keys[start:])
	return record.Value, record.End, nil
}

// splitKey undoes the joining of a sort key and a guest's partition.
func (r *prober) splitKey(joined []byte) (key []byte, partition int) {
	if !r.parser.Guest {
		return joined, 0
	}
	end := len(joined) - 4
	return joined[:end], int(binary.LittleEndian.Uint32(joined[end:]))
}

// setKey gives a probe the key that has tag in place of its first byte. The capacity of key must be at least inlineKey.
func (t *table) setKey(p *probe, tag byte, key []byte) {
	if len(key) <= inlineKey {
		t.setInlineKey(p, tag, (*[inlineKey]byte)(key[:inlineKey]), len(key))
		return
	}
	p.tag, p.rest = tag, key[1:]
	p.k0, p.k1 = maphash.Bytes(t.longSeed, p.rest)^uint64(tag), 0
	p.meta, p.hash = uint64(len(key)), t.hash(p.k0, 0)
}

func (t *table) setInlineKey(p *probe, tag byte, key *[inlineKey]byte, size int) {
	mask := &inlineMasks[size&31]
	k0 := binary.LittleEndian.Uint64(key[:])&mask[0]&^0xff | uint64(tag)
	k1 := binary.LittleEndian.Uint64(key[8:]) & mask[1]
	p.k0, p.k1, p.meta, p.hash = k0, k1, uint64(size), t.hash(k0, k1)
}

func (r *prober) setValue(p *probe, batch []byte, value, end int) {
	const float64Byte = 0xcb
	switch r.inlining {
	case inlineOnes:
		p.n = 1
		return
	case inlineInts:
		if batch[value] == float64Byte {
			break
		}
		if n, next := emitted.ReadInt(batch, value); next != abi.Invalid {
			p.n = n
			return
		}
	}
	p.meta |= indirect
	p.n = int64(value)<<32 | int64(end)
}

// touch loads what the probes will need, so that the cache misses overlap. The caller must keep its result.
func (t *table) touch(probes []probe) (loaded uint64) {
	const cached = 4 << 10 // keys, up to which their long keys and values stay in cache
	mask := len(t.slots) - 1
	for i := range probes {
		loaded += t.slots[int(probes[i].hash)&mask].meta
	}
	if t.keys < cached || len(t.memory)-t.high < t.keys {
		return loaded
	}
	for i := range probes {
		s := &t.slots[int(probes[i].hash)&mask]
		if s.isIndirect() {
			loaded += uint64(t.memory[uint32(s.value)])
		}
		if s.keySize() > inlineKey {
			loaded += uint64(t.memory[s.k1] + t.memory[int(s.k1)+s.keySize()-1])
		}
	}
	return loaded
}

// addInts adds probes to their slots, and returns the index of the first that needs more than that:
// one whose key is new, whose value or slot is indirect, or whose sum overflows.
func (t *table) addInts(probes []probe) int {
	slots, mask := t.slots, len(t.slots)-1
	for i := range probes {
		p := &probes[i]
		if p.meta > inlineKey {
			if p.isIndirect() || !t.addToLong(p) {
				return i
			}
			continue
		}
		at := int(p.hash)
		s := &slots[at&mask]
		for (s.k0^p.k0)|(s.k1^p.k1)|(s.meta^p.meta) != 0 {
			if s.isEmpty() {
				return i
			}
			at++
			s = &slots[at&mask]
		}
		if !s.addInt(p.n) {
			return i
		}
		if home := &slots[int(p.hash)&mask]; s.value > home.value {
			*s, *home = *home, *s // so that frequent keys, whose counts are high, come to be found at once
		}
	}
	return len(probes)
}

func (t *table) addToLong(p *probe) (added bool) {
	s := t.find(p)
	return s.meta == p.meta && s.addInt(p.n)
}

// addInt reports false, and changes nothing, if the sum overflows.
func (s *slot) addInt(n int64) bool {
	sum := s.value + n
	if (sum^s.value)&(sum^n) < 0 {
		return false
	}
	s.value = sum
	return true
}
