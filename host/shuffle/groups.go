package shuffle

import (
	"bytes"
	"cmp"
	"io"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/fold"
	"wasmr/host/shuffle/segment"
	"wasmr/host/shuffle/sorting"
	"wasmr/internal/overcopy"
)

// Groups is the reduce side of a sorted exchange: it merges segments, finishes the stage's folds or
// cuts to its top, and streams the groups.
type Groups struct {
	merger     *sorting.Merger
	order      order.Order
	marks      bool
	folding    *folding   // or nil
	top        *topCutter // or nil
	operates   bool       // one of those is set
	restoreKey func(dst, key []byte) []byte

	// The record that goes out next, and how many merged records it stands for. key is nil at the end.
	key, value []byte
	weight     int64
	err        error

	records          int64  // merged records that have gone out
	last             []byte // a copy of the key that went out before
	group            int    // bytes of last that name its group
	largest          largestGroups
	decoded, scratch []byte
}

// OpenGroups merges segments, which are in input order. With marks, Fill writes reduce batches;
// without, the `key value` records that a reducer that changes nothing would emit.
func OpenGroups(config Config, segments []Segment, marks bool) (*Groups, error) {
	s := config.Shuffle
	g := &Groups{order: order.Of(s), marks: marks, restoreKey: config.RestoreKey, last: make([]byte, 0, 256)}
	if s.Top != nil {
		g.top = &topCutter{top: *s.Top}
	} else if len(s.Fold) > 0 {
		g.folding = &folding{folder: fold.NewSingle(s), partial: config.Partial}
	}
	g.operates, g.weight = g.top != nil || g.folding != nil, 1
	merge := sorting.MergeConfig{Memory: config.Memory, Dir: config.Dir, Codec: config.Codec, Tick: config.Tick}
	if config.Foreign && config.Partitions > 1 {
		merge.Keep = func(key, value []byte) bool {
			if g.top != nil {
				key, _ = splitRanked(value)
			}
			return order.Partition(g.order.GroupOf(key), config.Partitions) == config.Partition
		}
	}
	var err error
	g.merger, err = sorting.Merge(segments, merge)
	if err != nil {
		return nil, err
	}
	g.take()
	return g, nil
}

// keyGrowth is the most times longer that a key may be in MessagePack, as a tagged decimal zero is.
const keyGrowth = 8

// Fill is part of Reader. It counts groups.
func (g *Groups) Fill(buf []byte) (n, groups int, err error) {
	out := buf[:0:len(buf)]
	for g.key != nil {
		if room := cap(out) - len(out); keyGrowth*len(g.key)+len(g.value)+segment.Slack > room {
			g.scratch = g.appendKey(g.scratch[:0])
			size := 1 + len(g.scratch) + len(g.value)
			if size > len(buf) && len(out) == 0 {
				return 0, 0, &abi.TooSmallError{Need: size}
			}
			if size > room {
				break
			}
		}
		mark := byte(abi.NewKey)
		if !bytes.Equal(g.key, g.last) {
			if g.order.Group == 0 || !g.order.InGroup(g.key, g.last[:g.group]) {
				g.largest.endGroup(g.last[:g.group], g.records)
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
		switch {
		case mark == abi.SameKey:
		case g.restoreKey == nil:
			out = order.Decode(out, g.key)
		default:
			out = g.appendKey(out)
		}
		out = overcopy.Append(out, g.value)
		g.records += g.weight
		if g.folding == nil {
			g.merger.Advance()
		}
		g.take()
	}
	// What was copied past the last record may be left over from another job, and buf is a guest's.
	clear(buf[len(out):min(len(out)+segment.Slack, len(buf))])
	if err := cmp.Or(g.err, g.merger.Err()); err != nil {
		return 0, 0, err
	}
	if len(out) == 0 {
		return 0, 0, io.EOF
	}
	return len(out), groups, nil
}

// appendKey appends the next record's key as MessagePack.
func (g *Groups) appendKey(dst []byte) []byte {
	if g.restoreKey == nil {
		return order.Decode(dst, g.key)
	}
	g.decoded = order.Decode(g.decoded[:0], g.key)
	return g.restoreKey(dst, g.decoded)
}

// take finds the record that goes out next.
func (g *Groups) take() {
	g.key, g.value = g.merger.Key, g.merger.Value
	if g.operates {
		g.operate()
	}
}

// operate is the rest of take for a stage with folds or a top.
func (g *Groups) operate() {
	switch {
	case g.key == nil:
	case g.folding != nil:
		g.key, g.value, g.weight, g.err = g.folding.next(g.merger)
	default:
		g.key, g.value = g.top.next(g.merger)
	}
}

// folding merges the partials of each key.
type folding struct {
	folder     *fold.Single
	partial    bool // give partials, and not results
	key, value []byte
}

// next moves the merger past all records of its present key, and folds them into one.
func (f *folding) next(m *sorting.Merger) (key, value []byte, records int64, err error) {
	f.key = overcopy.Append(f.key[:0], m.Key)
	state := f.folder.Begin()
	for ; err == nil && bytes.Equal(m.Key, f.key); m.Advance() {
		err = f.folder.Merge(state, m.Value)
		records++
	}
	switch {
	case m.Err() != nil: // a sum of only some of the records might seem to overflow
		return nil, nil, 0, m.Err()
	case err != nil:
	case f.partial:
		f.value = f.folder.AppendPartial(f.value[:0], state)
	default:
		f.value, err = f.folder.AppendResult(f.value[:0], state)
	}
	if err != nil {
		return nil, nil, 0, emitted.ErrorAt(f.key, err)
	}
	return f.key, f.value, records, nil
}

// Progress is part of Reader.
func (g *Groups) Progress() float64 { return g.merger.Progress() }

// Stats is part of Reader.
func (g *Groups) Stats() Stats {
	traffic := g.merger.Traffic()
	return Stats{Records: g.records, Spilled: traffic.Records, BytesWritten: traffic.BytesWritten, BytesRead: traffic.BytesRead}
}

// Largest returns the largest groups, largest first, once all have been read.
func (g *Groups) Largest() []GroupSize {
	g.largest.endGroup(g.last[:g.group], g.records)
	return g.largest.sizes
}

// Close is part of Reader.
func (g *Groups) Close() { g.merger.Close() }
