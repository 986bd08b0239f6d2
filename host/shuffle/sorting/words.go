package sorting

import (
	"math/bits"
	"slices"
)

// sortWords sorts words that are all different. It is a quicksort that moves them to spare and back,
// so that none of its loops branches on them.
func sortWords(words, spare []int64) {
	quicksort(words, spare[:len(words)], words, 2*bits.Len(uint(len(words))))
}

// quicksort sorts from into home, which is either from or other. After so many levels it blames the pivots.
func quicksort(from, other, home []int64, levels int) {
	for ; len(from) > fewWords; levels-- {
		if levels == 0 {
			copy(home, from)
			slices.Sort(home)
			return
		}
		less := divide(other, from, pivotOf(from))
		quicksort(other[:less], from[:less], home[:less], levels-1)
		from, other, home = other[less:], from[less:], home[less:]
	}
	sortFew(home, from)
}

// pivotOf returns a word that is not the least.
func pivotOf(words []int64) int64 {
	step := len(words) / 9
	third := func(i int) int64 { return median(words[i*step], words[(i+3)*step], words[(i+6)*step]) }
	return median(third(0), third(1), third(2))
}

func median(a, b, c int64) int64 { return max(min(a, b), min(max(a, b), c)) }

// dividePortable moves the words below pivot to the start of to, and the rest to its end. It counts the first.
func dividePortable(to, from []int64, pivot int64) (less int) {
	last := len(from) - 1
	for i, word := range from {
		to[less], to[last-i+less] = word, word
		if word < pivot {
			less++
		}
	}
	return less
}

// sortFewPortable puts each of up to fewWords in the place that the count of lesser ones gives it.
// to may be from.
func sortFewPortable(to, from []int64) {
	var room [fewWords]int64
	words := room[:copy(room[:], from)]
	for _, word := range words {
		rank := 0
		for _, other := range words {
			if other < word {
				rank++
			}
		}
		to[rank] = word
	}
}
