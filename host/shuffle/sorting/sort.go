package sorting

import (
	"bytes"
	"slices"

	"wasmr/host/shuffle/segment"
	"wasmr/internal/offheap"
)

// sorter sorts keyed records, stably, by sorting a word for each.
//
// The low bits of a word are the record's index, so no two words are equal. Its high bits are the first
// of those in which the keys differ, as packing.go says. Only the records whose words tie in the high
// bits are visited again, to be given words from further into their keys.
type sorter struct {
	data    []byte
	offsets []uint32 // in data, by index
	index   int64    // the mask of a word's index
}

const (
	// sortRoom is the memory that sorting takes for each record: an offset and two words.
	sortRoom = 4 + 2*8
	// fewTies is how many records are quicker to compare than to pack.
	fewTies = 4
)

// roomToSort is the memory that sortRecords needs, with its offsets.
func roomToSort(records int) int { return (records + 1) * sortRoom }

// sortRecords puts the offsets of records in the order of their keys. They are at the start of room,
// which is aligned. Slack follows every record.
func sortRecords(data, room []byte, records int) (sorted []uint32) {
	if records == 0 {
		return nil
	}
	s := sorter{data: data, offsets: offheap.View[uint32](room)[:records], index: int64(maskFor(uint64(records)))}
	words := offheap.View[int64](room)[(records+1)/2:]
	words, spare := words[:records], words[records:]
	for i := range words {
		words[i] = int64(i)
	}
	s.sort(words, spare, 0)
	sorted = offheap.View[uint32](room)[(records+1)/2*2:][:records] // each overwrites a word that has been read
	for i, word := range words {
		sorted[i] = s.offsets[word&s.index]
	}
	return sorted
}

// sort takes words in the order of their indexes, whose keys agree before depth.
func (s *sorter) sort(words, spare []int64, depth int) {
	if len(words) <= fewTies {
		s.compare(words)
		return
	}
	next, more := s.pack(words, spare, depth)
	sortWords(words, spare)
	if !more {
		return
	}
	for i := 1; i < len(words); i++ {
		if (words[i]^words[i-1])&^s.index != 0 {
			continue
		}
		start := i - 1
		for i < len(words) && (words[i]^words[start])&^s.index == 0 {
			i++
		}
		s.sort(words[start:i], spare, next)
	}
}

// compare sorts a few words by their whole keys.
func (s *sorter) compare(words []int64) {
	slices.SortStableFunc(words, func(a, b int64) int { return bytes.Compare(s.keyOf(a), s.keyOf(b)) })
}

func (s *sorter) keyOf(word int64) []byte {
	key, end, _ := segment.RecordAt(s.data, int(s.offsets[word&s.index]))
	return s.data[key:end]
}
