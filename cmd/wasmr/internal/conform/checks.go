package conform

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"wasmr/host/plan"
)

func checks() []check {
	plain := plan.Tuning{NoCombine: true}
	return []check{
		{name: "a few words", files: []string{"to be or\nnot to be\n"}},
		{name: "empty input", files: []string{""}},
		{name: "blank lines", files: []string{"\n\n \n\t \f\n"}},
		{name: "what ends a word", files: []string{" a\tb\fc  d\r\ne\vf g\u00a0h i\u2003j k\u0085l m\x1cn \n"}},
		{name: "bytes that are not UTF-8", files: []string{everyByte()}},
		{name: "every string width", files: []string{everyLength()}},
		{name: "lines that need a larger buffer", files: []string{longLines()}},
		{name: "every integer width", files: []string{everyCount()}},
		{name: "groups that span batches", files: []string{everyCount()}, tuning: plain},
		{name: "many distinct words", files: []string{prose(1, 300_000, 200_000)}},
		{
			name:   "many splits and reducers",
			files:  []string{prose(2, 5_000, 900), "", prose(3, 3_000, 900), "end\n"},
			tuning: plan.Tuning{SplitSize: 2 << 10, Reducers: 7},
		},
	}
}

// everyByte has each byte within a word, alone, and at both ends of one.
func everyByte() string {
	text := []byte("The rest of this file is no text that a person would write.\n")
	for b := range 256 {
		if b != '\n' && b != '\r' {
			text = append(text, 'x', byte(b), 'y', ' ', byte(b), ' ', byte(b), 'z', byte(b), '\n')
		}
	}
	return string(text)
}

// everyLength has words and lines on both sides of each change in a string's header.
func everyLength() string {
	var text strings.Builder
	for _, around := range []int{65, 193, 1 << 16} {
		for n := around - 64; n < around+65; n += 1 + around>>11 {
			word := strings.Repeat("abcdefg", n)[:n]
			text.WriteString(word + "\n" + word + " " + word[1:] + "!\n")
		}
	}
	return text.String() + strings.Repeat("x", 1<<16-1) + "\n" + strings.Repeat("x", 1<<16) + "\n"
}

func longLines() string {
	word := strings.Repeat("long", 300_000)
	return "short\n" + strings.Repeat("one two three ", 40_000) + "\nshort\n" + word + " " + word + "\nshort\n"
}

// everyCount has words whose counts are on both sides of each change in an integer's width.
func everyCount() string {
	var text strings.Builder
	for _, n := range []int{1, 127, 128, 255, 256, 32_767, 32_768, 65_535, 65_536, 200_000} {
		text.WriteString(strings.Repeat(fmt.Sprintf("w%d\n", n), n))
	}
	return text.String()
}

func prose(seed uint64, words, vocabulary int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var text []byte
	for range words {
		text = fmt.Appendf(text, "%x%c", random.IntN(vocabulary), "       \n"[random.IntN(8)])
	}
	return string(text) + "\n"
}
