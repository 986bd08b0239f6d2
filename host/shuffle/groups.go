package shuffle

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"slices"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/internal/overcopy"
)

// largestKept is how many of the largest groups a reduce remembers.
const largestKept = 5

// Size is a group and how many records it has.
type Size struct {
	Key     []byte // its grouped fields, in MessagePack
	Records int64
}

// Groups is the reduce side: it merges segments, runs the declared fold, and streams the groups.
type Groups struct {
	merger *merger
	order  order.Order
	marks  bool
	folder *folder
	made   map[string]bool
	total  int64
	stats  Stats

	// The record that goes out next, which stands for this many before folding. key is nil at the end.
	key, value []byte
	records    int64
	err        error
	foldedKey  []byte
	folded     [2][]byte

	last       []byte // a copy of the key that went out before
	group      int    // bytes of last that name its group
	groupStart int64
	largest    []Size
}

// OpenGroups merges segments, which are in input order. With marks, Fill writes reduce batches;
// without, the `key value` records that a reducer that changes nothing would emit.
func OpenGroups(config Config, segments []Segment, marks bool) (*Groups, error) {
	g := &Groups{order: order.Of(config.Shuffle), marks: marks, last: make([]byte, 0, 256)}
	if len(config.Shuffle.Fold) > 0 {
		g.folder = &folder{folds: config.Shuffle.Fold}
	}
	var err error
	if segments, g.made, err = narrow(config, segments, &g.stats); err == nil {
		g.merger, err = newMerger(segments, config.Memory)
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	for _, s := range segments {
		g.total += s.Length
	}
	g.take()
	return g, nil
}

// Fill writes whole records, and counts the groups that start among them. It returns io.EOF at the end.
func (g *Groups) Fill(buf []byte) (n, groups int, err error) {
	out := buf[:0:len(buf)]
	for g.key != nil {
		// A key is at most twice as long in MessagePack. Only a batch's first record is measured exactly.
		if 2*len(g.key)+len(g.value)+slack > cap(out)-len(out) {
			if len(out) > 0 {
				break
			}
			if size := 1 + len(order.Decode(nil, g.key)) + len(g.value); size > len(buf) {
				return 0, 0, &abi.TooSmallError{Need: size}
			}
		}
		mark := byte(abi.NewKey)
		if !bytes.Equal(g.key, g.last) {
			if g.order.Group == 0 || !g.order.InGroup(g.key, g.last[:g.group]) {
				g.endGroup()
				mark, g.group = abi.NewGroup, len(g.order.GroupOf(g.key))
				groups++
			}
			g.last = overcopy.Append(g.last[:0], g.key)
		} else if len(out) > 0 && g.marks {
			mark = abi.SameKey
		}
		if g.marks {
			out = append(out, mark)
		}
		if mark != abi.SameKey {
			out = order.Decode(out, g.key)
		}
		out = overcopy.Append(out, g.value)
		if g.stats.Records += g.records; g.folder == nil {
			g.merger.advance()
		}
		g.take()
	}
	// What was copied past the last record may be left over from another job, and buf is a guest's.
	clear(buf[len(out):min(len(out)+slack, len(buf))])
	if err = cmp.Or(g.err, g.merger.err); err != nil {
		return 0, 0, err
	}
	if len(out) == 0 {
		return 0, 0, io.EOF
	}
	return len(out), groups, nil
}

// take makes the merger's record the next to go out.
func (g *Groups) take() {
	if g.key, g.value, g.records = g.merger.key, g.merger.value, 1; g.folder != nil {
		g.foldKey()
	}
}

// foldKey moves the merger past all records of the next key, and folds them into one.
func (g *Groups) foldKey() {
	if g.key == nil {
		return
	}
	m := g.merger
	g.foldedKey, g.folded[0] = append(g.foldedKey[:0], g.key...), append(g.folded[0][:0], g.value...)
	for m.advance(); bytes.Equal(m.key, g.foldedKey); m.advance() {
		next, err := g.folder.fold(g.folded[1][:0], g.folded[0], m.value)
		if err != nil {
			g.key, g.err = nil, &DataError{order.Decode(nil, g.foldedKey), err}
			return
		}
		g.folded[0], g.folded[1] = next, g.folded[0]
		g.records++
	}
	g.key, g.value = g.foldedKey, g.folded[0]
}

func (g *Groups) endGroup() {
	records := g.stats.Records - g.groupStart
	g.groupStart = g.stats.Records
	if records == 0 || len(g.largest) == largestKept && records <= g.largest[largestKept-1].Records {
		return
	}
	at := len(g.largest)
	for at > 0 && g.largest[at-1].Records < records {
		at--
	}
	g.largest = slices.Insert(g.largest, at, Size{shownKey(g.last[:g.group]), records})
	g.largest = g.largest[:min(len(g.largest), largestKept)]
}

// shownKey spares a copy of a huge string, such as a whole line.
func shownKey(group []byte) []byte {
	if group[0] == order.TagString {
		group = group[:min(len(group), 1<<10)]
	}
	return order.DecodeGroup(nil, group)
}

// Progress is how much of the final merge has been read.
func (g *Groups) Progress() (fraction float64, records int64) {
	return float64(g.merger.bytesRead()) / float64(max(g.total, 1)), g.stats.Records
}

// Totals returns the counts and the largest groups, once all have been read.
func (g *Groups) Totals() (Stats, []Size) {
	g.endGroup()
	stats := g.stats
	stats.Spilled += g.merger.records
	stats.BytesRead += g.merger.bytesRead()
	return stats, g.largest
}

// Close releases the segments, and removes the files of earlier merge passes.
func (g *Groups) Close() {
	if g.merger != nil {
		g.merger.close()
	}
	for path := range g.made {
		_ = os.Remove(path)
	}
}
