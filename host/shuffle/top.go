package shuffle

import (
	"bytes"
	"container/heap"
	"encoding/binary"
	"fmt"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/segment"
	"wasmr/host/shuffle/sorting"
)

// A stage with a Top sorts its records by contest and rank, and the reader keeps the first N of each
// contest. A contest is a key, or with Overall all records. In a run, a record is
//
//	sort key: contest | 1 if the value is nil, else 0 | the value's rank | with Overall, the key's sort key
//	value:    u32 size of the key's sort key | that sort key | the value
//
// The writer leaves out records that N earlier ones beat. That only saves work, so it keeps track of
// no more contests than its memory allows.
type topWriter struct {
	top         abi.Top
	parser      emitted.Parser
	valueOrder  order.Order
	partitioner partitioner
	spiller     spiller

	leaders       map[string]*ranks // of each contest so far
	size, maxSize int               // of leaders, in bytes

	key, ranked, value []byte
}

// ranks is a heap with the worst on top.
type ranks [][]byte

func (r ranks) Len() int           { return len(r) }
func (r ranks) Less(i, j int) bool { return bytes.Compare(r[i], r[j]) > 0 }
func (r ranks) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *ranks) Push(x any)        { *r = append(*r, x.([]byte)) }
func (r *ranks) Pop() any          { panic("ranks are only replaced") }

func newTopWriter(config Config) *topWriter {
	return &topWriter{
		top:         *config.Shuffle.Top,
		parser:      newParser(config),
		valueOrder:  order.Order{ByValue: order.IsInferred(config.Shuffle.Value)},
		partitioner: newPartitioner(config),
		spiller:     newSortingSpiller(config, config.Memory),
		key:         make([]byte, 0, order.Room),
		leaders:     map[string]*ranks{},
		maxSize:     len(config.Memory) / 16,
	}
}

func (w *topWriter) Collect(batch []byte) error {
	for i := 0; i < len(batch); {
		key, record, err := w.parser.Parse(w.key[:0], batch, i)
		if err != nil {
			return err
		}
		w.key, i = key, record.End
		w.spiller.written.Stats.Records++
		value := batch[record.Value:record.End]
		contest, err := w.rank(key, value)
		if err != nil {
			return emitted.ErrorAt(key, fmt.Errorf("top compares values as keys: %w", err))
		}
		if !w.admit(w.ranked[:contest], w.ranked[contest:]) {
			continue
		}
		w.value = binary.LittleEndian.AppendUint32(w.value[:0], uint32(len(key)))
		w.value = append(append(w.value, key...), value...)
		partition := w.partitioner.partitionOf(key[:record.Group], record.Partition)
		if err := w.spiller.add(partition, w.ranked, w.value); err != nil {
			return err
		}
	}
	return nil
}

// rank sets w.ranked to a record's sort key in a run, and returns the size of its contest.
func (w *topWriter) rank(key, value []byte) (contest int, err error) {
	w.ranked = w.ranked[:0]
	if !w.top.Overall {
		w.ranked = order.AppendDelimited(w.ranked, key)
	}
	contest = len(w.ranked)
	var isNil byte
	if value[0] == abi.NilByte {
		isNil = 1
	}
	w.ranked, _, err = w.valueOrder.AppendRank(append(w.ranked, isNil), value, 0, !w.top.Smallest)
	if w.top.Overall {
		w.ranked = append(w.ranked, key...)
	}
	return contest, err
}

// admit reports whether a rank may be among the first N of its contest.
func (w *topWriter) admit(contest, rank []byte) bool {
	const overhead = 64 // bytes for each contest and rank
	leaders := w.leaders[string(contest)]
	if leaders != nil && len(*leaders) >= w.top.N {
		worst := (*leaders)[0]
		if bytes.Compare(rank, worst) >= 0 {
			return false
		}
		if len(rank) <= cap(worst) || w.size < w.maxSize {
			(*leaders)[0] = append(worst[:0], rank...)
			w.size += cap((*leaders)[0]) - cap(worst)
			heap.Fix(leaders, 0)
		}
		return true
	}
	if w.size >= w.maxSize {
		return true
	}
	if leaders == nil {
		leaders = &ranks{}
		w.leaders[string(contest)] = leaders
		w.size += overhead + len(contest)
	}
	heap.Push(leaders, bytes.Clone(rank))
	w.size += overhead + len(rank)
	return true
}

func (w *topWriter) EndSplit() error { return nil }

func (w *topWriter) Finish() (Written, error) { return w.spiller.finish() }

// splitRanked returns the sort key and the value that a topWriter packed into a value.
func splitRanked(packed []byte) (key, value []byte) {
	end := 4 + binary.LittleEndian.Uint32(packed)
	return packed[4:end], packed[end:]
}

// topCutter keeps the first N records of each contest.
type topCutter struct {
	top   abi.Top
	key   []byte // of the current contest
	taken int
}

// appendNext moves the merger past the next record to keep, and appends it, if there is one.
func (c *topCutter) appendNext(dst []byte, m *sorting.Merger) []byte {
	for ; m.Key != nil; m.Advance() {
		key, value := splitRanked(m.Value)
		if !c.top.Overall && !bytes.Equal(key, c.key) {
			c.key, c.taken = append(c.key[:0], key...), 0
		}
		if c.taken < c.top.N {
			c.taken++
			dst = segment.AppendRecord(dst, key, value)
			m.Advance()
			return dst
		}
		if c.top.Overall {
			break
		}
	}
	return dst
}
