package shuffle

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/bits"
)

// merger yields the records of sorted segments in key order, and those of one key in segment order.
//
// It is a tree of losers: each inner node holds the source that lost the match there, so replacing
// the winner costs one match a level. Matches compare heads as one wide number, without branches.
type merger struct {
	sources []source
	heads   []head
	losers  []uint32 // node n has the children 2n and 2n+1; source i is the leaf len(sources)+i
	winner  uint32
	records int64
	err     error

	key, value []byte // the winner's record; key is nil at the end
}

type source struct {
	reader          *Reader
	block           []byte
	key, value, end int
}

// head is the first headBytes of a source's key, zero-padded; then the key's size, capped at
// headGoesOn, and the source's number. Unless two keys both go on, heads order as the records must.
type head [4]uint64

const (
	headBytes  = 24
	headGoesOn = headBytes + 1
)

var (
	exhausted = head{1<<64 - 1, 1<<64 - 1, 1<<64 - 1, 1<<64 - 1}
	headMasks = func() (masks [32][3]uint64) {
		for size := range masks {
			for word := range masks[size] {
				masks[size][word] = ^(^uint64(0) >> (8 * max(size-8*word, 0)))
			}
		}
		return masks
	}()
)

func newMerger(segments []Segment, memory []byte) (*merger, error) {
	n := max(len(segments), 1)
	m := &merger{sources: make([]source, 0, n), heads: make([]head, n), losers: make([]uint32, n)}
	m.heads[0] = exhausted
	packed := new([]byte)
	for i, segment := range segments {
		r, err := Open(segment)
		if err != nil {
			m.close()
			return nil, err
		}
		if size := bufferSize(segment); size <= len(memory) {
			r.buf, memory = memory[:0:size], memory[size:]
		}
		r.packed = packed
		m.sources = append(m.sources, source{reader: r})
		m.load(uint32(i))
	}
	m.setWinner(m.play(1))
	return m, nil
}

// play fills the tree below a node, and returns the winner there.
func (m *merger) play(node int) uint32 {
	if node >= len(m.heads) {
		return uint32(node - len(m.heads))
	}
	a, b := m.play(2*node), m.play(2*node+1)
	if m.heads[a] == exhausted || m.heads[b] != exhausted && m.keyBefore(b, a) {
		a, b = b, a
	}
	m.losers[node] = b
	return a
}

func (m *merger) keyBefore(a, b uint32) bool {
	x, y := &m.sources[a], &m.sources[b]
	c := bytes.Compare(x.block[x.key:x.value], y.block[y.key:y.value])
	return c < 0 || c == 0 && a < b
}

// load moves a source to its next record.
func (m *merger) load(i uint32) {
	s := &m.sources[i]
	if s.end == len(s.block) {
		block, records, err := s.reader.Next()
		if err != nil {
			if err != io.EOF {
				m.err = err
			}
			m.heads[i] = exhausted
			return
		}
		s.block, s.end = block, 0
		m.records += int64(records)
	}
	s.key, s.value, s.end = recordAt(s.block, s.end)
	size := uint64(min(s.value-s.key, headGoesOn))
	key, mask, h := (*[headBytes]byte)(s.block[s.key:s.key+headBytes]), &headMasks[size&31], &m.heads[i]
	h[0] = binary.BigEndian.Uint64(key[:]) & mask[0]
	h[1] = binary.BigEndian.Uint64(key[8:]) & mask[1]
	h[2] = binary.BigEndian.Uint64(key[16:]) & mask[2]
	h[3] = size<<32 | uint64(i)
}

// advance moves past the current record, whose bytes it may overwrite.
func (m *merger) advance() {
	winner := m.winner
	m.load(winner)
	heads, losers := m.heads, m.losers
	for node := (uint(winner) + uint(len(heads))) >> 1; node > 0; node >>= 1 {
		rival := losers[node]
		r, w := &heads[rival], &heads[winner]
		_, beaten := bits.Sub64(r[3], w[3], 0)
		_, beaten = bits.Sub64(r[2], w[2], beaten)
		_, beaten = bits.Sub64(r[1], w[1], beaten)
		_, beaten = bits.Sub64(r[0], w[0], beaten)
		if w[3]>>32 == headGoesOn && (r[0]^w[0])|(r[1]^w[1])|(r[2]^w[2])|(r[3]^w[3])>>32 == 0 {
			if beaten = 0; m.keyBefore(rival, winner) {
				beaten = 1
			}
		}
		swap := (rival ^ winner) & -uint32(beaten)
		losers[node], winner = rival^swap, winner^swap
	}
	m.setWinner(winner)
}

func (m *merger) setWinner(winner uint32) {
	m.winner = winner
	if m.heads[winner][3] == exhausted[3] || m.err != nil {
		m.key = nil
		return
	}
	s := &m.sources[winner]
	m.key, m.value = s.block[s.key:s.value], s.block[s.value:s.end]
}

func (m *merger) bytesRead() (n int64) {
	for i := range m.sources {
		n += m.sources[i].reader.done
	}
	return n
}

func (m *merger) close() {
	for i := range m.sources {
		m.sources[i].reader.Close()
	}
}
