package sorting

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/bits"

	"wasmr/host/shuffle/segment"
)

// tournament yields the records of sorted segments in key order, and those of one key in segment order.
//
// It is a tree of losers. Each segment is a source, and a leaf of the tree. Each inner node holds the
// source that lost the match there, and the source that won at the root is the winner. When the winner
// moves to its next record, only the matches on its way to the root can change, so that costs one match
// a level. A match compares two heads as one wide number, without branches. Only when both keys are
// longer than a head, and agree that far, does it compare the keys themselves.
type tournament struct {
	memory  []byte // in which the sources' blocks lie, as far as it goes
	sources []source
	heads   []head
	losers  []uint32 // node n has the children 2n and 2n+1; source i is the leaf len(sources)+i
	winner  uint32
	given   bool // the winner's record was in the last batch
	batch   [256]uint32
	keep    func(key, value []byte) bool
	records int64
	err     error
}

type source struct {
	reader                 *segment.Reader
	block                  []byte
	start, key, value, end int // of the current record in block
}

// head is the first headBytes of a source's key, zero-padded; then the key's size, capped at
// headGoesOn, and the source's number. Unless two keys both go on, heads order as the records must.
type head [4]uint64

const (
	headBytes  = 24
	headGoesOn = headBytes + 1
)

func (h *head) keySize() uint64 { return h[3] >> 32 }

// ties reports whether the heads cannot tell which key comes first.
func (h *head) ties(other *head) bool {
	return h.keySize() == headGoesOn && (h[0]^other[0])|(h[1]^other[1])|(h[2]^other[2])|(h[3]^other[3])>>32 == 0
}

var (
	exhausted = head{1<<64 - 1, 1<<64 - 1, 1<<64 - 1, 1<<64 - 1}
	// headMasks keep the first n bytes of three big-endian words.
	headMasks = func() (masks [32][3]uint64) {
		for size := range masks {
			for word := range masks[size] {
				masks[size][word] = ^(^uint64(0) >> (8 * max(size-8*word, 0)))
			}
		}
		return masks
	}()
)

func (t *tournament) open(segments []segment.Segment, config *MergeConfig) error {
	n := max(len(segments), 1)
	*t = tournament{memory: config.Memory, sources: make([]source, 0, n), heads: make([]head, n), losers: make([]uint32, n), keep: config.Keep}
	t.heads[0] = exhausted
	memory := config.Memory
	for i, s := range segments {
		r, err := segment.Open(s)
		if err != nil {
			return err
		}
		var buf []byte
		if size := segment.BufferSize(s); size <= len(memory) {
			buf, memory = memory[:0:size], memory[size:]
		}
		r.Lend(buf, config.compressed)
		t.sources = append(t.sources, source{reader: r})
		t.load(uint32(i))
	}
	t.winner = t.play(1)
	return nil
}

// play fills the tree below a node, and returns the winner there.
func (t *tournament) play(node int) uint32 {
	if node >= len(t.heads) {
		return uint32(node - len(t.heads))
	}
	a, b := t.play(2*node), t.play(2*node+1)
	if t.heads[a] == exhausted || t.heads[b] != exhausted && t.keyBefore(b, a) {
		a, b = b, a
	}
	t.losers[node] = b
	return a
}

func (t *tournament) keyBefore(a, b uint32) bool {
	x, y := &t.sources[a], &t.sources[b]
	c := bytes.Compare(x.block[x.key:x.value], y.block[y.key:y.value])
	return c < 0 || c == 0 && a < b
}

// load moves a source to its next record.
func (t *tournament) load(i uint32) {
	s := &t.sources[i]
	if s.end == len(s.block) && !t.loadBlock(s) {
		t.heads[i] = exhausted
		return
	}
	s.start = s.end
	s.key, s.value, s.end = segment.RecordAt(s.block, s.end)
	size := uint64(min(s.value-s.key, headGoesOn))
	key := (*[headBytes]byte)(s.block[s.key : s.key+headBytes])
	mask, h := &headMasks[size&31], &t.heads[i]
	h[0] = binary.BigEndian.Uint64(key[:]) & mask[0]
	h[1] = binary.BigEndian.Uint64(key[8:]) & mask[1]
	h[2] = binary.BigEndian.Uint64(key[16:]) & mask[2]
	h[3] = size<<32 | uint64(i)
}

// loadBlock moves a source to its next block that has a record to keep, and reports false if there is none.
func (t *tournament) loadBlock(s *source) bool {
	for {
		block, records, err := s.reader.Next()
		if err != nil {
			if err != io.EOF {
				t.err = err
			}
			return false
		}
		if t.keep != nil {
			block, records = filter(block, t.keep)
		}
		s.block, s.end = block, 0
		t.records += int64(records)
		if records > 0 {
			return true
		}
	}
}

// next returns the next records, as offsets in data, or none at the end or after an error. A batch ends
// with any source's block, since the next one overwrites it.
func (t *tournament) next() (data []byte, offsets []uint32) {
	if t.given {
		t.advance()
	}
	offsets = t.batch[:0]
	for t.given = false; t.heads[t.winner][3] != exhausted[3] && t.err == nil; t.advance() {
		s := &t.sources[t.winner]
		block, inside := offsetIn(t.memory, s.block)
		if !inside && len(offsets) > 0 {
			break
		}
		if !inside {
			t.given = true
			return s.block, append(offsets, uint32(s.start))
		}
		offsets = append(offsets, uint32(block+s.start))
		if s.end == len(s.block) || len(offsets) == len(t.batch) {
			t.given = true
			break
		}
	}
	return t.memory, offsets
}

// advance moves past the winner's record.
func (t *tournament) advance() {
	winner := t.winner
	t.load(winner)
	heads, losers := t.heads, t.losers
	for node := (uint(winner) + uint(len(heads))) >> 1; node > 0; node >>= 1 {
		rival := losers[node]
		r, w := &heads[rival], &heads[winner]
		// The borrow of r - w is 1 if the rival wins.
		_, rivalWins := bits.Sub64(r[3], w[3], 0)
		_, rivalWins = bits.Sub64(r[2], w[2], rivalWins)
		_, rivalWins = bits.Sub64(r[1], w[1], rivalWins)
		_, rivalWins = bits.Sub64(r[0], w[0], rivalWins)
		if w.ties(r) {
			rivalWins = 0
			if t.keyBefore(rival, winner) {
				rivalWins = 1
			}
		}
		swap := (rival ^ winner) & -uint32(rivalWins)
		losers[node], winner = rival^swap, winner^swap
	}
	t.winner = winner
}

func (t *tournament) bytesRead() (n int64) {
	for i := range t.sources {
		n += t.sources[i].reader.BytesRead()
	}
	return n
}

func (t *tournament) close() {
	for i := range t.sources {
		t.sources[i].reader.Close()
	}
}
