package shuffle

import (
	"encoding/binary"

	"wasmr/abi"
	"wasmr/internal/overcopy"
)

// For a guest combiner, each key has a chain of links. A link holds values as they stand in a combine
// batch, each after a mark, so that it can be copied there whole. It is named by the offset of the
// tail that follows its room:
//
//	u32 room | u32 room left unused | u32 next link
//
// A slot's value is its first link and where its next value goes; its boxed size is the room left there.
const (
	linkTail   = 12
	linkGrowth = 4
	maxLink    = 512 // unless one value needs more
)

// chain adds a value to a slot's chain. It reports false if the table is full.
func (t *table) chain(s *slot, value []byte) bool {
	size := 1 + len(value)
	if size > int(s.meta>>32) && !t.addLink(s, size) {
		return false
	}
	at, left := int(uint32(s.value)), int(s.meta>>32)
	overcopy.Append(append(t.memory[at:at:at+left], abi.SameKey), value)
	s.value, s.meta = s.value+int64(size), s.meta-uint64(size)<<32
	return true
}

func (t *table) addLink(s *slot, room int) bool {
	var last []byte
	if s.meta&boxed != 0 {
		last = t.memory[s.lastLink():]
		room = max(room, min(linkGrowth*int(binary.LittleEndian.Uint32(last)), maxLink))
	}
	at := t.alloc(room + linkTail)
	if at < 0 {
		return false
	}
	link, first := at+room, s.firstLink()
	binary.LittleEndian.PutUint32(t.memory[link:], uint32(room))
	if last == nil {
		first = link
	} else {
		binary.LittleEndian.PutUint64(last[4:], uint64(link)<<32|s.meta>>32)
	}
	s.value, s.meta = int64(first)<<32|int64(at), s.meta&keySizeMask|boxed|uint64(room)<<32
	return true
}

func (s *slot) firstLink() int { return int(s.value >> 32) }
func (s *slot) lastLink() int  { return int(uint32(s.value)) + int(s.meta>>32) }

// link returns the marked values in one of a slot's links, and the next link or 0.
func (t *table) link(s *slot, link int) (values []byte, next int) {
	tail := t.memory[link:][:linkTail]
	room, unused := int(binary.LittleEndian.Uint32(tail)), int(s.meta>>32)
	if link != s.lastLink() {
		unused, next = int(binary.LittleEndian.Uint32(tail[4:])), int(binary.LittleEndian.Uint32(tail[8:]))
	}
	return t.memory[link-room : link-unused], next
}
