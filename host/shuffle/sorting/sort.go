package sorting

import (
	"bytes"
	"slices"

	"wasmr/host/shuffle/segment"
	"wasmr/internal/offheap"
)

// Keyed records are sorted, stably, by sorting a word for each.
//
// The low bits of a word are the record's index, so no two words are equal. Its high bits are the first
// of those in which the keys differ, as packing.go says. Only the records whose words tie in the high
// bits are visited again, to be given words from further into their keys.

const (
	// sortRoom is the memory that sorting takes for each record: an offset and two words.
	sortRoom = 4 + 2*8
	// fewTies is how many records are quicker to compare than to pack.
	fewTies = 4
	// cachedRecords is how many stay in cache once they have been packed.
	cachedRecords = 4 << 10
)

// roomToSort is the memory that sortRecords needs, with its offsets.
func roomToSort(records int) int { return (records + 1) * sortRoom }

// sortRecords puts the offsets of records in the order of their keys. They are at the start of room,
// which is aligned. Slack follows every record.
func sortRecords(data, room []byte, records int) (sorted []uint32) {
	offsets := offheap.View[uint32](room)[:records]
	words := offheap.View[int64](room)[(records+1)/2:]
	s := sorter{data: data, spare: words[records:]}
	s.sort(offsets, words[:records], 0)
	return offsets
}

type sorter struct {
	data  []byte
	spare []int64
}

// sort takes records whose keys agree before depth, and room for their words.
func (s *sorter) sort(offsets []uint32, words []int64, depth int) {
	if len(offsets) <= fewTies {
		slices.SortStableFunc(offsets, func(a, b uint32) int { return bytes.Compare(keyAt(s.data, a), keyAt(s.data, b)) })
		return
	}
	next, more := s.pack(offsets, words, depth)
	index := int64(maskFor(uint64(len(words))))
	if !slices.IsSorted(words) {
		sortWords(words, s.spare)
		unsorted := s.spareOffsets(len(offsets))
		copy(unsorted, offsets)
		for i, word := range words {
			offsets[i] = unsorted[word&index]
		}
	}
	if more {
		s.breakTies(offsets, words, index, next)
	}
}

func (s *sorter) spareOffsets(n int) []uint32 {
	return offheap.View[uint32](offheap.Bytes(s.spare))[:n]
}

// breakTies sorts each row of records whose words differ only in the index.
func (s *sorter) breakTies(offsets []uint32, words []int64, index int64, depth int) {
	ties := func(i int) bool { return (words[i]^words[i-1])&^index == 0 }
	for i, fetched := 1, 0; i < len(words); i++ {
		if !ties(i) {
			continue
		}
		start := i - 1
		for i < len(words) && ties(i) {
			i++
		}
		if len(words) > cachedRecords {
			// The rows to come are too short to hide their own cache misses.
			var room [fetchedAhead]uint32
			ahead := room[:0]
			for fetched = max(fetched, i); fetched < min(i+fetchedAhead, len(words)-1); fetched++ {
				if ties(fetched) || ties(fetched+1) {
					ahead = append(ahead, offsets[fetched])
				}
			}
			offheap.PrefetchEach(s.data, ahead, segment.ShortRecordHead+min(depth, 2*windowSize)+windowSize)
		}
		s.sort(offsets[start:i], words[start:i], depth)
	}
}

func keyAt(data []byte, offset uint32) []byte {
	key, end, _ := segment.RecordAt(data, int(offset))
	return data[key:end]
}
