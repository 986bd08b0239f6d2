package shuffle

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"wasmr/abi"
	"wasmr/abi/order"
)

// For a guest combiner, a slot's value is the offsets of the first and the last link of a chain.
// A link is the offset of the next one, the size of a value, and the value.
const linkHead = 8

// chain adds a value to a slot's chain. It reports false if the table is full.
func (t *table) chain(s *slot, value []byte) bool {
	at := t.alloc(linkHead + len(value))
	if at < 0 {
		return false
	}
	binary.LittleEndian.PutUint64(t.memory[at:], uint64(len(value))<<32)
	copy(t.memory[at+linkHead:], value)
	first := int64(at)
	if s.meta&boxed != 0 {
		first = s.value >> 32
		binary.LittleEndian.PutUint32(t.memory[uint32(s.value):], uint32(at))
	}
	s.value, s.meta = first<<32|int64(at), s.meta|boxed
	return true
}

// link returns the value at a link, and the next link or 0.
func (t *table) link(at int) (value []byte, next int) {
	head := binary.LittleEndian.Uint64(t.memory[at:])
	return t.memory[at+linkHead:][:head>>32], int(uint32(head))
}

// Pass is one run of a guest combiner over the groups in the table.
type Pass struct {
	c       *Collector
	slots   []slot // the full ones, in the order that their keys first came
	begun   int    // groups
	link    int    // the next value of the last group begun, or 0
	emitted int    // the last group that the guest emitted for
	key     []byte
	packed  []byte
}

func (c *Collector) runCombiner() error {
	t := c.table
	// The table is about to be emptied, so its slots can be moved.
	full := t.slots[:0]
	for _, s := range t.slots {
		if s.meta != 0 {
			full = append(full, s)
		}
	}
	// Links are allocated downwards. This order reads them nearly in sequence, and does not depend on the seeds.
	slices.SortFunc(full, func(a, b slot) int { return cmp.Compare(b.value, a.value) })
	return c.config.Combiner(&Pass{c: c, slots: full})
}

// Rewind starts the groups again.
func (p *Pass) Rewind() { p.begun, p.link = 0, 0 }

// Fill writes a combine batch, and counts the groups that start in it. It returns io.EOF at the end.
func (p *Pass) Fill(buf []byte) (n, groups int, err error) {
	t := p.c.table
	for {
		mark, link, begun := byte(abi.SameKey), p.link, p.begun
		if link == 0 {
			if begun == len(p.slots) {
				if n == 0 {
					err = io.EOF
				}
				return n, groups, err
			}
			mark, link, begun = abi.NewGroup, int(p.slots[begun].value>>32), begun+1
		} else if n == 0 {
			mark = abi.NewKey
		}
		p.packed = append(p.packed[:0], mark)
		if mark != abi.SameKey {
			p.key = t.key(p.key[:0], &p.slots[begun-1])
			key, _ := p.c.splitTableKey(p.key)
			p.packed = order.Decode(p.packed, key)
		}
		value, next := t.link(link)
		if size := len(p.packed) + len(value); size > len(buf)-n {
			if n == 0 {
				err = &abi.TooSmallError{Need: size}
			}
			return n, groups, err
		}
		n += copy(buf[n:], p.packed)
		n += copy(buf[n:], value)
		groups += begun - p.begun
		p.link, p.begun = next, begun
	}
}

var errCombinerGroup = errors.New("a combiner emitted for a group that it was not at; it cannot change a key")

// Emit takes a batch of the combiner's `cursor value` records.
func (p *Pass) Emit(batch []byte) error {
	for i := 0; i < len(batch); {
		group, value := abi.ReadInt(batch, i)
		if value == abi.Invalid {
			return &DataError{Err: errCombinerGroup}
		}
		if i = abi.Skip(batch, value); i == abi.Invalid {
			return &DataError{Err: abi.ErrMalformed}
		}
		if group < int64(max(p.emitted, 1)) || group > int64(p.begun) {
			return &DataError{Err: errCombinerGroup}
		}
		if i-value > abi.MaxRecord {
			return &DataError{Err: ErrTooLarge}
		}
		p.emitted = int(group)
		p.key = p.c.table.key(p.key[:0], &p.slots[group-1])
		if err := p.c.addFromTable(p.key, batch[value:i]); err != nil {
			return err
		}
	}
	return nil
}
