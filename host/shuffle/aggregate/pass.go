package aggregate

import (
	"errors"
	"io"
	"slices"
	"unsafe"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
	"wasmr/internal/offheap"
)

// Pass is one run of a guest's combiner over the groups in the table.
type Pass struct {
	chains *chains
	// groups is in the order that the keys first came. The low half of each is the index of its slot.
	groups      []uint64
	begun       int // groups
	link        int // the next link of the last group begun, or 0
	lastEmitted int // the last group that the guest emitted for
	head        []byte
}

func newPass(c *chains, groups []uint64) *Pass {
	slices.Sort(groups)
	return &Pass{chains: c, groups: groups, head: make([]byte, 0, 1+order.Room)}
}

// groupOf returns what stands for a slot in Pass.groups. Links are allocated downwards, so this order
// reads them nearly in sequence, and does not depend on the table's seeds.
func groupOf(s *slot, index int) uint64 { return uint64(^uint32(s.firstLink()))<<32 | uint64(index) }

// prefetch starts to fetch the slot of a group that is soon to come.
func (p *Pass) prefetch(group int) {
	const lookahead = 8
	if group+lookahead <= len(p.groups) {
		offheap.Prefetch(unsafe.Pointer(p.slot(group + lookahead)))
	}
}

// slot returns the slot of a group, counted from 1.
func (p *Pass) slot(group int) *slot { return &p.chains.table.slots[uint32(p.groups[group-1])] }

// Rewind starts the groups again.
func (p *Pass) Rewind() { p.begun, p.link = 0, 0 }

// Fill writes a combine batch, and counts the groups that start in it. It returns io.EOF at the end.
func (p *Pass) Fill(buf []byte) (n, groups int, err error) {
	for p.link != 0 || p.begun < len(p.groups) {
		mark, link, group := byte(abi.SameKey), p.link, p.begun
		if link == 0 {
			group++
			p.prefetch(group)
			mark, link = abi.NewGroup, p.slot(group).firstLink()
		} else if n == 0 {
			mark = abi.NewKey
		}
		p.head = append(p.head[:0], mark)
		if mark != abi.SameKey {
			key, _ := p.chains.aggregator.keyOf(p.slot(group))
			p.head = order.Decode(p.head, key)
		}
		values, next := p.chains.read(p.slot(group), link)
		values = values[1:] // the first one's mark is in p.head
		if size := len(p.head) + len(values); size > len(buf)-n {
			if n == 0 {
				err = &abi.TooSmallError{Need: size}
			}
			return n, groups, err
		}
		n += copy(buf[n:], p.head)
		n += copy(buf[n:], values)
		groups += group - p.begun
		p.link, p.begun = next, group
	}
	if n == 0 {
		err = io.EOF
	}
	return n, groups, err
}

var errCombinerGroup = errors.New("a combiner emitted for a group that it was not at; it cannot change a key")

// Emit takes a batch of the combiner's `cursor value` records.
func (p *Pass) Emit(batch []byte) error {
	for i := 0; i < len(batch); {
		group, value := abi.ReadInt(batch, i)
		if value == abi.Invalid || group < int64(max(p.lastEmitted, 1)) || group > int64(p.begun) {
			return &emitted.Error{Err: errCombinerGroup}
		}
		end, err := emitted.PairEnd(batch, value, value)
		if err != nil {
			return err
		}
		p.lastEmitted = int(group)
		p.prefetch(p.lastEmitted)
		if err := p.chains.aggregator.emit(p.slot(p.lastEmitted), batch[value:end]); err != nil {
			return err
		}
		i = end
	}
	return nil
}
