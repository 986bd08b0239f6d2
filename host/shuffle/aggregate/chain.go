package aggregate

import (
	"encoding/binary"

	"wasmr/abi"
	"wasmr/host/shuffle/emitted"
	"wasmr/internal/overcopy"
)

// chains keeps each key's values for a guest's combiner, in a chain of links in the table's memory.
//
// A link is room for values, followed by a tail, and the tail's offset stands for the link:
//
//	values... | unused room | u32 size of the room | u32 size of the unused room | u32 next link
//
// Each value follows the mark abi.SameKey, as in a combine batch, so that a link can be copied there whole.
// The last two fields of the tail are set only once there is a next link. Until then the slot says as
// much: its value holds the first link and the offset at which the next value goes, and the high half of
// its meta holds the room left there. A first link has room for just one value.
type chains struct {
	aggregator *Aggregator
	table      *table
	combine    func(*Pass) error
}

const (
	linkTail   = 12
	linkGrowth = 4
	maxLink    = 512 // unless one value needs more
)

// NewCombining returns an aggregator that calls combine to run a guest's combiner.
func NewCombining(parser emitted.Parser, combine func(*Pass) error, memory []byte, out Output) *Aggregator {
	a := newAggregator(parser, memory, out)
	a.values = &chains{aggregator: a, table: a.table, combine: combine}
	return a
}

func (s *slot) firstLink() int { return int(s.value >> 32) }
func (s *slot) nextValue() int { return int(uint32(s.value)) }
func (s *slot) roomLeft() int  { return int(s.meta >> 32) }
func (s *slot) lastLink() int  { return s.nextValue() + s.roomLeft() }

func (s *slot) setChain(firstLink, nextValue, roomLeft int) {
	s.value = int64(firstLink)<<32 | int64(nextValue)
	s.meta = uint64(roomLeft)<<32 | indirect | uint64(s.keySize())
}

func (c *chains) add(s *slot, isNew bool, p *probe, batch []byte) (bool, error) {
	value := p.value(batch)
	size := 1 + len(value)
	if size > s.roomLeft() && !c.addLink(s, isNew, size) {
		return false, nil
	}
	at, left := s.nextValue(), s.roomLeft()
	overcopy.Append(append(c.table.memory[at:at:at+left], abi.SameKey), value)
	s.setChain(s.firstLink(), at+size, left-size)
	return true, nil
}

// addLink reports false if the table is full.
func (c *chains) addLink(s *slot, isNew bool, room int) bool {
	memory, le := c.table.memory, binary.LittleEndian
	if !isNew {
		room = max(room, min(linkGrowth*int(le.Uint32(memory[s.lastLink():])), maxLink))
	}
	at := c.table.alloc(room+linkTail, 1)
	if at < 0 {
		return false
	}
	link := at + room
	le.PutUint32(memory[link:], uint32(room))
	if isNew {
		s.setChain(link, at, room)
		return true
	}
	le.PutUint32(memory[s.lastLink()+4:], uint32(s.roomLeft()))
	le.PutUint32(memory[s.lastLink()+8:], uint32(link))
	s.setChain(s.firstLink(), at, room)
	return true
}

// read returns the marked values in one of a slot's links, and the next link or 0.
func (c *chains) read(s *slot, link int) (values []byte, next int) {
	tail, le := c.table.memory[link:][:linkTail], binary.LittleEndian
	room, unused := int(le.Uint32(tail)), s.roomLeft()
	if link != s.lastLink() {
		unused, next = int(le.Uint32(tail[4:])), int(le.Uint32(tail[8:]))
	}
	return c.table.memory[link-room : link-unused], next
}

func (c *chains) overBudget() bool { return false }

// manyKeys is where a table's keys that have only one value start to pass the combiner by, since it could
// save nothing there. In a smaller table it sees all, so that a faulty one shows in a test.
const manyKeys = 4096

func (c *chains) drain() error {
	t := c.table
	groups := make([]uint64, 0, t.keys)
	for i := range t.slots {
		s := &t.slots[i]
		switch {
		case s.isEmpty():
		case t.keys < manyKeys || s.firstLink() != s.lastLink():
			groups = append(groups, groupOf(s, i))
		default:
			marked, _ := c.read(s, s.firstLink())
			if err := c.aggregator.emit(s, marked[1:]); err != nil {
				return err
			}
		}
	}
	if len(groups) == 0 {
		return nil
	}
	return c.combine(newPass(c, groups))
}
