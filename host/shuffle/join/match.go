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

// probe is a record of the probe side, as positions in its block.
type probe struct {
	key, value, end int
	sortKeyEnd      int // in matcher.sortKeys
	first           int // the first entry with its key, or 0
}

// matcher passes the probe side over one table.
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
	parsed   int // bytes of block
	sortKeys []byte
	probes   [batchSize]probe
	hashes   [batchSize]uint64
	pending  []probe
	number   uint64 // of the next probe record

	entry     int // the next match of the current probe record, or 0
	remainder int // the next entry to look at once the probe side has ended, and until then 0
}

// advance moves to the next record, or returns io.EOF.
func (m *matcher) advance() error {
	for m.entry == 0 {
		if len(m.pending) == 0 {
			if m.remainder != 0 {
				return m.advanceInRemainder()
			}
			if err := m.lookUpBatch(); err != nil {
				return err
			}
			continue
		}
		if m.beginProbe() {
			return nil
		}
	}
	_, m.match.build, _ = m.table.record(m.entry)
	m.entry = m.table.next(m.entry)
	return nil
}

// beginProbe takes the next pending probe, and reports whether it is a record by itself.
func (m *matcher) beginProbe() bool {
	p := &m.pending[0]
	m.pending = m.pending[1:]
	m.match.key, m.match.probe, m.match.build = m.block[p.key:p.value], m.block[p.value:p.end], nil
	m.match.number = m.number
	m.number++
	if m.rules.pairs {
		m.entry = p.first
	}
	if m.rules.hasRemainder() {
		m.table.markMatched(p.first)
	}
	matched := p.first != 0
	return m.rules.probe != alone{} && m.history.settles(m.match.number, matched) && m.rules.probe.gives(matched)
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

// lookUpBatch fills pending, or else starts the remainder.
func (m *matcher) lookUpBatch() (err error) {
	if m.parsed == len(m.block) {
		m.tick()
		m.parsed = 0
		m.block, _, err = m.blocks.Next()
		if err == io.EOF {
			m.remainder = firstEntry
			return nil
		}
		if err != nil {
			return err
		}
	}
	n, keys := 0, m.sortKeys[:0]
	for ; n < batchSize && m.parsed < len(m.block); n++ {
		p, start := &m.probes[n], len(keys)
		p.key = m.parsed + 1
		keys, _, p.value, err = m.order.Append(keys, m.block, p.key)
		if err != nil {
			return &emitted.Error{Err: err}
		}
		p.end, p.sortKeyEnd = abi.Skip(m.block, p.value), len(keys)
		m.hashes[n] = m.table.hash(keys[start:])
		m.parsed = p.end
	}
	m.sortKeys, m.pending = keys, m.probes[:n]
	m.table.touch(m.hashes[:n])
	// A key that holds a nil finds nothing, since the index has no such key.
	start := 0
	for i := range m.pending {
		p := &m.pending[i]
		p.first = entryOf(*m.table.slotOf(keys[start:p.sortKeyEnd], m.hashes[i]))
		start = p.sortKeyEnd
	}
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
