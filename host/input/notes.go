package input

import (
	"fmt"
	"maps"
	"slices"
)

// Notes are what readers guessed about their files, and what they passed over.
type Notes struct {
	// Guesses has, for each guess, the first file by name that it was made about.
	Guesses map[string]string `msgpack:"guesses,omitempty" json:"guesses,omitempty"`
	// Counts has how many rows of each kind were passed over, under names such as "blank rows".
	Counts map[string]int64 `msgpack:"counts,omitempty" json:"counts,omitempty"`
}

// maxGuesses bounds the notes on files that all differ.
const maxGuesses = 20

// Add adds more to n.
func (n *Notes) Add(more Notes) {
	for _, guess := range slices.Sorted(maps.Keys(more.Guesses)) {
		n.addGuess(guess, more.Guesses[guess])
	}
	for name, count := range more.Counts {
		n.addCount(name, count)
	}
}

func (n *Notes) addGuess(guess, file string) {
	if n.Guesses == nil {
		n.Guesses = map[string]string{}
	}
	first, known := n.Guesses[guess]
	if known && file < first || !known && len(n.Guesses) < maxGuesses {
		n.Guesses[guess] = file
	}
}

func (n *Notes) addCount(name string, count int64) {
	if n.Counts == nil {
		n.Counts = map[string]int64{}
	}
	n.Counts[name] += count
}

// Lines returns a sentence for each guess, and one for each kind of row that was passed over.
func (n Notes) Lines() (lines []string) {
	for _, guess := range slices.Sorted(maps.Keys(n.Guesses)) {
		lines = append(lines, fmt.Sprintf("guessed that %s, first in %s", guess, n.Guesses[guess]))
	}
	for _, name := range slices.Sorted(maps.Keys(n.Counts)) {
		lines = append(lines, fmt.Sprintf("passed over %s: %d", name, n.Counts[name]))
	}
	return lines
}

// fileNotes takes the notes on one file.
type fileNotes struct {
	all  *Notes
	file string
}

func (f fileNotes) Guess(text string)          { f.all.addGuess(text, f.file) }
func (f fileNotes) Count(name string, n int64) { f.all.addCount(name, n) }
