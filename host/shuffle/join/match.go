package join

import (
	"io"
	"math"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/segment"
	"wasmr/internal/overcopy"
)

// match is one record of a join. A side that is absent is nil.
type match struct {
	key, probe, build []byte
	number            uint64 // of its probe record, from 0, or inRemainder
}

const inRemainder = math.MaxUint64

// size is at least what append adds.
func (m *match) size() int { return len(m.key) + len(m.probe) + len(m.build) + 3 }

// append appends [key, left, right, sides].
func (m *match) append(dst []byte, buildIsLeft bool) []byte {
	const tupleOfFour = 0x94
	left, right := m.probe, m.build
	if buildIsLeft {
		left, right = right, left
	}
	dst = overcopy.Append(append(dst, tupleOfFour), m.key)
	switch {
	case left == nil:
		return append(overcopy.Append(append(dst, abi.NilByte), right), abi.HasRight)
	case right == nil:
		return append(overcopy.Append(dst, left), abi.NilByte, abi.HasLeft)
	}
	return append(overcopy.Append(overcopy.Append(dst, left), right), abi.HasLeft|abi.HasRight)
}

// probe is a record of the probe side.
type probe struct {
	key, value, end     int32 // in its block
	sortKey, sortKeyEnd int32 // in matcher.sortKeys
	candidate           int32
	hash                uint64
}

// lookahead is how many probes lie between the stages of a look-up.
const lookahead = 12

// matcher passes the probe side over one table.
//
// A large table is not in cache, so each block's look-ups are a pipeline. While one probe is matched,
// the entry of a later one is being fetched, and the slot of one later still.
type matcher struct {
	match match // the current record, valid until advance

	rules  rules
	table  *table
	blocks *segment.Sequence
	order  order.Order
	tick   func()
	// history is nil if the table holds all of the build side.
	history *history

	block    []byte
	sortKeys []byte
	probes   []probe // of block
	next     int     // in probes
	number   uint64  // of the next probe record

	entry     int // the next match of the current probe record, or 0
	remainder int // the next entry to look at once the probe side has ended, and until then 0
}

// advance moves to the next record, or returns io.EOF.
func (m *matcher) advance() error {
	for m.entry == 0 {
		if m.next < len(m.probes) {
			if m.beginProbe() {
				return nil
			}
			continue
		}
		if m.remainder != 0 {
			return m.advanceInRemainder()
		}
		if err := m.readBlock(); err != nil {
			return err
		}
	}
	m.match.build = m.table.value(m.entry)
	m.entry = m.table.next(m.entry)
	return nil
}

// beginProbe takes the next probe, and reports whether it is a record by itself.
func (m *matcher) beginProbe() bool {
	t, coming := m.table, m.probes[m.next:]
	if len(coming) > 2*lookahead {
		t.prefetchSlot(coming[2*lookahead].hash)
	}
	if len(coming) > lookahead {
		coming[lookahead].candidate = int32(t.candidate(coming[lookahead].hash))
	}
	// A key that holds a nil finds nothing, since the index has no such key.
	p := &coming[0]
	first := t.confirm(int(p.candidate), m.sortKeys[p.sortKey:p.sortKeyEnd], p.hash)
	m.match.key, m.match.probe = m.block[p.key:p.value], m.block[p.value:p.end]
	m.match.number = m.number
	m.number++
	m.next++
	if m.rules.pairs {
		m.entry = first
	}
	if m.rules.hasRemainder() {
		t.markMatched(first)
	}
	if m.rules.probe == (alone{}) {
		return false
	}
	m.match.build = nil
	return m.history.settles(m.match.number, first != 0) && m.rules.probe.gives(first != 0)
}

func (m *matcher) advanceInRemainder() error {
	for m.rules.hasRemainder() && m.remainder < m.table.end {
		entry := m.remainder
		m.match = match{number: inRemainder}
		m.match.key, m.match.build, m.remainder = m.table.record(entry)
		if m.rules.build.gives(m.table.isMatched(entry)) {
			return nil
		}
	}
	return io.EOF
}

// readBlock parses the next block and starts its pipeline, or else starts the remainder.
func (m *matcher) readBlock() error {
	m.tick()
	block, _, err := m.blocks.Next()
	if err == io.EOF {
		m.remainder = firstEntry
		return nil
	}
	if err != nil {
		return err
	}
	t, probes, keys := m.table, m.probes[:0], m.sortKeys[:0]
	for i := 0; i < len(block); {
		var value int
		start := len(keys)
		keys, _, value, err = m.order.Append(keys, block, i+1)
		if err != nil {
			return &emitted.Error{Err: err}
		}
		end := abi.Skip(block, value)
		probes = append(probes, probe{
			key: int32(i + 1), value: int32(value), end: int32(end),
			sortKey: int32(start), sortKeyEnd: int32(len(keys)), hash: t.hash(keys[start:]),
		})
		i = end
	}
	for _, p := range probes[:min(2*lookahead, len(probes))] {
		t.prefetchSlot(p.hash)
	}
	for i := range min(lookahead, len(probes)) {
		probes[i].candidate = int32(t.candidate(probes[i].hash))
	}
	m.block, m.probes, m.sortKeys, m.next = block, probes, keys, 0
	return nil
}

// history is which probe records have matched in earlier tables of the same build side.
type history struct {
	matched []uint64 // a bit for each record
	last    bool     // this table is the last
}

// settles reports whether this table is the one that shows if a record has a match: the first that has
// one, or else the last.
func (h *history) settles(number uint64, matched bool) bool {
	if h == nil {
		return true
	}
	if int(number/64) == len(h.matched) {
		h.matched = append(h.matched, 0)
	}
	word, bit := &h.matched[number/64], uint64(1)<<(number%64)
	if *word&bit != 0 {
		return false
	}
	if matched {
		*word |= bit
	}
	return matched || h.last
}
