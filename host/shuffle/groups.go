package shuffle

import (
	"cmp"
	"io"
	"slices"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/fold"
	"wasmr/host/shuffle/segment"
	"wasmr/host/shuffle/sorting"
	"wasmr/internal/overcopy"
)

// Groups is the reduce side of a sorted exchange: it sorts or merges segments, finishes the stage's folds or
// cuts to its top, and streams the groups.
type Groups struct {
	merger     *sorting.Merger
	order      order.Order
	marks      bool
	folding    *folding   // or nil
	top        *topCutter // or nil
	restoreKey func(dst, key []byte) []byte

	// The keyed records that go out next, as offsets in data.
	data    []byte
	offsets []uint32
	weights []int64 // with folds, how many merged records each stands for
	taken   bool    // they are the merger's batch, which it has not moved past
	made    madeBatch
	err     error

	records          int64  // merged records that have gone out
	last             []byte // a copy of the key that went out before them
	group            int    // bytes of the last key that name its group
	largest          largestGroups
	decoded, scratch []byte
}

// madeBatch is the memory of the records that folds or a top give.
type madeBatch struct {
	data    []byte
	offsets [128]uint32
	weights [128]int64
}

// OpenGroups merges segments, which are in input order. With marks, Fill writes reduce batches;
// without, the `key value` records that a reducer that changes nothing would emit.
func OpenGroups(config Config, segments []Segment, marks bool) (*Groups, error) {
	s := config.Shuffle
	g := &Groups{order: order.Of(s), marks: marks, restoreKey: config.RestoreKey, last: make([]byte, 0, 256)}
	g.decoded = make([]byte, 0, order.Room)
	if s.Top != nil {
		g.top = &topCutter{top: *s.Top}
	} else if len(s.Fold) > 0 {
		g.folding = &folding{folder: fold.NewSingle(s), partial: config.Partial}
	}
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
	return g, nil
}

// keyGrowth is the most times longer that a key may be in MessagePack, as a tagged decimal zero is.
const keyGrowth = 8

// Fill is part of Reader. It counts groups.
func (g *Groups) Fill(buf []byte) (n, groups int, err error) {
	out := buf[:0:len(buf)]
	for len(g.offsets) > 0 || g.nextBatch() {
		var started, need int
		out, started, need = g.appendBatch(out)
		groups += started
		if need > 0 && len(out) == 0 {
			return 0, 0, &abi.TooSmallError{Need: need}
		}
		if need > 0 {
			break
		}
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

// appendBatch appends records until one does not fit, and then returns the size that it needs.
func (g *Groups) appendBatch(out []byte) (_ []byte, groups, need int) {
	data, last := g.data, g.last
	for mayBeFlat := g.weights == nil && g.restoreKey == nil; len(g.offsets) > 0; g.offsets = g.offsets[1:] {
		if mayBeFlat && len(out) > 0 {
			var records, started int
			out, last, records, started = g.appendFlat(out, last)
			g.offsets, groups, mayBeFlat = g.offsets[records:], groups+started, records > 0
			if len(g.offsets) == 0 {
				break
			}
		}
		start, middle, end := segment.RecordAt(data, int(g.offsets[0]))
		key, value := data[start:middle], data[middle:end]
		if room := cap(out) - len(out); keyGrowth*len(key)+len(value)+segment.Slack > room {
			g.scratch = g.appendKey(g.scratch[:0], key)
			if size := 1 + len(g.scratch) + len(value); size > room {
				need = size
				break
			}
		}
		mark := byte(abi.NewKey)
		switch shared := overcopy.CommonPrefix(key, last); {
		case shared == len(key) && shared == len(last):
			if len(out) > 0 && g.marks {
				mark = abi.SameKey
			}
		case shared < g.group || g.group == len(last): // a group that is a whole key has no other
			g.largest.endGroup(last[:g.group], g.records)
			mark, g.group = abi.NewGroup, len(g.order.GroupOf(key))
			groups++
		}
		if g.marks {
			out = append(out, mark)
		}
		switch {
		case mark == abi.SameKey:
		case g.restoreKey == nil:
			out = order.Decode(out, key)
		default:
			out = g.appendKey(out, key)
		}
		out, last = overcopy.AppendWord(out, value), key
		g.records++
		if g.weights != nil {
			g.records += g.weights[0] - 1
			g.weights = g.weights[1:]
		}
	}
	g.last = slices.Grow(append(g.last[:0], last...), segment.Slack)
	return out, groups, need
}

// appendKey appends a sort key as MessagePack.
func (g *Groups) appendKey(dst, key []byte) []byte {
	if g.restoreKey == nil {
		return order.Decode(dst, key)
	}
	g.decoded = order.Decode(g.decoded[:0], key)
	return g.restoreKey(dst, g.decoded)
}

// nextBatch reports false if there are no more records.
func (g *Groups) nextBatch() bool {
	if g.folding != nil || g.top != nil {
		g.makeBatch()
		return len(g.offsets) > 0
	}
	if g.taken {
		g.merger.NextBatch()
	}
	g.data, g.offsets = g.merger.Batch()
	g.taken = true
	return len(g.offsets) > 0
}

// makeBatch is nextBatch for a stage with folds or a top.
func (g *Groups) makeBatch() {
	const mostBytes = 32 << 10
	made, n := &g.made, 0
	made.data = made.data[:0]
	for ; n < len(made.offsets) && len(made.data) < mostBytes && g.merger.Key != nil && g.err == nil; n++ {
		made.offsets[n], made.weights[n] = uint32(len(made.data)), 1
		if g.folding != nil {
			made.data, made.weights[n], g.err = g.folding.appendNext(made.data, g.merger)
		} else {
			made.data = g.top.appendNext(made.data, g.merger)
		}
		if len(made.data) == int(made.offsets[n]) {
			break
		}
	}
	made.data = slices.Grow(made.data, order.Room)
	g.data, g.offsets, g.weights = made.data, made.offsets[:n], made.weights[:n]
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
