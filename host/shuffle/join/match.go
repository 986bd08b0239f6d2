package join

import (
	"io"
	"math"

	"wasmr/abi"
	"wasmr/host/shuffle/segment"
	"wasmr/internal/overcopy"
)

// match is one record of a join. A side that is absent is nil.
type match struct {
	key, probe, build []byte
	number            uint64 // of its probe record, from 0, or inRemainder
}

const (
	inRemainder = math.MaxUint64

	tupleOfFour    = 0x94
	recordOverhead = 3 // that byte, a nil and the sides
)

// size is at least what append adds.
func (m *match) size() int { return len(m.key) + len(m.probe) + len(m.build) + recordOverhead }

// append appends [key, left, right, sides].
func (m *match) append(dst []byte, buildIsLeft bool) []byte {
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

// matcher passes the probe side over one table.
type matcher struct {
	match match // the current record, valid until advance

	rules  rules
	table  *table
	blocks *segment.Sequence
	finder *finder
	tick   func()
	// history is nil if the table holds all of the build side.
	history *history

	block  []byte
	probes []probe // some of block
	next   int     // in probes
	number uint64  // of the next probe record

	entry     int // the next match of the current probe record, or 0
	remainder int // where the next entry is looked for once the probe side has ended, and until then 0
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
		if err := m.findMore(); err != nil {
			return err
		}
	}
	m.match.build = m.table.value(m.entry)
	m.entry = m.table.next(m.entry)
	return nil
}

// beginProbe takes the next probe, and reports whether it is a record by itself.
func (m *matcher) beginProbe() bool {
	t, p := m.table, &m.probes[m.next]
	first := int(p.first)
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
		entry := m.table.entryFrom(m.remainder)
		m.match = match{number: inRemainder}
		m.match.key, m.match.build, m.remainder = m.table.record(entry)
		if m.rules.build.gives(m.table.isMatched(entry)) {
			return nil
		}
	}
	return io.EOF
}

// findMore looks up the next probes, or moves to the next block, or else starts the remainder.
func (m *matcher) findMore() (err error) {
	m.next = 0
	m.probes, err = m.finder.next(m.table)
	if err != nil || len(m.probes) > 0 {
		return err
	}
	m.tick()
	m.block, _, err = m.blocks.Next()
	m.finder.start(m.block)
	if err == io.EOF {
		m.remainder = firstEntry
		return nil
	}
	return err
}

// appendPairs appends the next records for as long as each is the only match of its probe and fits in
// the capacity of dst, and counts them. That is nearly all the records of most joins, in a loop that keeps no state
// but its place.
func (m *matcher) appendPairs(dst []byte) (_ []byte, count int) {
	if !m.rules.pairs || m.rules.hasRemainder() || m.history != nil || m.entry != 0 {
		return dst, 0
	}
	t, block, probes, at := m.table, m.block, m.probes, m.next
	for ; at < len(probes); at++ {
		p := &probes[at]
		if p.first == 0 && !m.rules.probe.unmatched {
			continue
		}
		if p.first == 0 || t.next(int(p.first)) != 0 {
			break
		}
		_, start, end := segment.RecordAt(t.memory, int(p.first)+entryHead)
		if int(p.end-p.key)+end-start+recordOverhead > cap(dst)-len(dst) {
			break
		}
		dst = append(dst, tupleOfFour)
		if m.rules.buildIsLeft {
			dst = appendKept(overcopy.Append(dst, block[p.key:p.value]), t.memory[start:end])
			dst = overcopy.Append(dst, block[p.value:p.end])
		} else {
			dst = appendKept(overcopy.Append(dst, block[p.key:p.end]), t.memory[start:end])
		}
		dst = append(dst, abi.HasLeft|abi.HasRight)
		count++
	}
	m.number += uint64(at - m.next)
	m.next = at
	return dst, count
}

// appendKept is append for the value of an entry. It reads no more of the table than was fetched.
func appendKept(dst, value []byte) []byte {
	n := len(dst)
	if len(value) > shortKey || cap(dst)-n < shortKey {
		return append(dst, value...)
	}
	*(*[shortKey]byte)(dst[n : n+shortKey]) = [shortKey]byte(value[:shortKey])
	return dst[:n+len(value)]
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
