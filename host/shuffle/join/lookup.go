package join

import (
	"encoding/binary"
	"slices"

	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/segment"
	"wasmr/internal/offheap"
)

// probe is a record of the probe side.
type probe struct {
	key, value, end uint32 // in its block
	first           uint32 // the first entry of its key, or 0
}

// groupSize is about how many cache misses a core can wait for at once.
const groupSize = 32

// group is some probes on their way through a look-up.
type group struct {
	probes   []probe // in memory
	memory   [groupSize]probe
	sortKeys []byte
	ends     [groupSize + 1]uint32 // key i is sortKeys[ends[i]:ends[i+1]]
	hashes   [groupSize]uint64
	words    [groupSize][2]uint64 // of the keys that are short
	fetched  [groupSize]uint32    // offsets in the table: of the home buckets, and then of the candidates
}

func (g *group) sortKey(i int) []byte { return g.sortKeys[g.ends[i]:g.ends[i+1]] }

// finder looks up the keys of one block after another.
//
// A large table is not in cache, so the look-ups are a pipeline of three groups. While one is parsed, the buckets of
// the one before it are being fetched, and the entries of the one before that.
type finder struct {
	order order.Order
	block []byte
	at    int // of the next record to parse

	parsing, seeking, confirming *group
}

func newFinder(o order.Order) *finder {
	return &finder{order: o, parsing: new(group), seeking: new(group), confirming: new(group)}
}

// start takes a block, once all of the last has been given.
func (f *finder) start(block []byte) { f.block, f.at = block, 0 }

// next returns the next probes of the block, or none at its end. They last until the next call.
func (f *finder) next(t *table) ([]probe, error) {
	for f.at < len(f.block) || len(f.seeking.probes)+len(f.confirming.probes) > 0 {
		if err := f.parse(f.parsing); err != nil {
			return nil, err
		}
		f.parsing.fetchBuckets(t)
		f.seeking.fetchCandidates(t)
		f.confirming.confirm(t)
		found := f.confirming.probes
		f.parsing, f.seeking, f.confirming = f.confirming, f.parsing, f.seeking
		if len(found) > 0 {
			return found, nil
		}
	}
	return nil, nil
}

// parse fills a group with the next records.
func (f *finder) parse(g *group) (err error) {
	block, at, keys, n := f.block, f.at, g.sortKeys[:0], 0
	for ; n < groupSize && at < len(block); n++ {
		value := at + 1 + int32Size
		if key, ok := int32At(block, at+1); ok && !f.order.ByValue {
			low, _, size := order.IntKey(key) // of which an int32 leaves the high word empty
			keys = binary.LittleEndian.AppendUint64(keys, low)[:len(keys)+size]
		} else {
			keys, _, value, err = f.order.Append(keys, block, at+1)
		}
		if err != nil {
			return &emitted.Error{Err: err}
		}
		end := skipValue(block, value)
		g.memory[n], g.ends[n+1] = probe{key: uint32(at + 1), value: uint32(value), end: uint32(end)}, uint32(len(keys))
		at = end
	}
	f.at, g.probes, g.sortKeys = at, g.memory[:n], slices.Grow(keys, order.Room)
	return nil
}

func (g *group) fetchBuckets(t *table) {
	x := &t.index
	for i := range g.probes {
		var hash uint64
		if key := g.sortKey(i); len(key) <= shortKey {
			low, high := words(key)
			g.words[i], hash = [2]uint64{low, high}, hashWords(low^x.seeds[0], high^x.seeds[1], len(key))
		} else {
			hash = x.hash(key)
		}
		g.hashes[i], g.fetched[i] = hash, uint32(x.home(hash)*bucketBytes)
	}
	offheap.PrefetchEach(t.index.memory, g.fetched[:len(g.probes)], 1)
}

// fetchCandidates takes for each probe the first entry in its home that has its tag, which nearly always has its key.
func (g *group) fetchCandidates(t *table) {
	for i := range g.probes {
		b := &t.index.buckets[g.fetched[i]/bucketBytes]
		g.fetched[i] = 0
		if slots := b.tagged(g.hashes[i]); slots != 0 {
			g.fetched[i] = b.entries[slots.first()]
		}
	}
	offheap.PrefetchEach(t.memory, g.fetched[:len(g.probes)], t.fetchSize)
}

// confirm sets each probe's first entry. A key that holds a nil finds nothing, since the index has no such key.
func (g *group) confirm(t *table) {
	for i := range g.probes {
		entry, size := g.fetched[i], g.ends[i+1]-g.ends[i]
		if entry != 0 && size <= shortKey { // the usual case, which needs no call
			record, mask := (*[segment.ShortRecordHead + shortKey]byte)(t.memory[entry+entryHead:]), &shortMasks[size]
			low := binary.LittleEndian.Uint64(record[segment.ShortRecordHead:]) & mask[0]
			high := binary.LittleEndian.Uint64(record[segment.ShortRecordHead+8:]) & mask[1]
			if (low^g.words[i][0])|(high^g.words[i][1])|uint64(uint32(record[0])^size) == 0 {
				g.probes[i].first = entry
				continue
			}
		}
		b, slot := t.find(g.sortKey(i), g.hashes[i])
		g.probes[i].first = b.entries[slot]
	}
}
