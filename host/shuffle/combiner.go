package shuffle

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"wasmr/abi"
	"wasmr/abi/order"
)

// Pass is one run of a guest combiner over the groups in the table.
type Pass struct {
	c       *Collector
	slots   []slot // the full ones, in the order that their keys first came
	begun   int    // groups
	link    int    // the next link of the last group begun, or 0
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
			mark, link, begun = abi.NewGroup, p.slots[begun].firstLink(), begun+1
		} else if n == 0 {
			mark = abi.NewKey
		}
		p.packed = append(p.packed[:0], mark)
		if mark != abi.SameKey {
			p.key = t.key(p.key[:0], &p.slots[begun-1])
			key, _ := p.c.splitTableKey(p.key)
			p.packed = order.Decode(p.packed, key)
		}
		values, next := t.link(&p.slots[begun-1], link)
		values = values[1:] // the first one's mark is in p.packed
		if size := len(p.packed) + len(values); size > len(buf)-n {
			if n == 0 {
				err = &abi.TooSmallError{Need: size}
			}
			return n, groups, err
		}
		n += copy(buf[n:], p.packed)
		n += copy(buf[n:], values)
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
