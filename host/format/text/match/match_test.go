package match

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func pick(rng *rand.Rand, choices ...string) string { return choices[rng.IntN(len(choices))] }

type patternMaker struct {
	*rand.Rand
	groups int
}

func (p *patternMaker) sequence(depth int) (pattern string) {
	for range 1 + p.IntN(4) {
		pattern += p.atom(depth) + pick(p.Rand, "", "", "", "+", "+", "*", "?", "*?", "+?", "??", "{2}", "{1,3}", "{2,}", "{0,2}?")
	}
	return pattern
}

func (p *patternMaker) atom(depth int) string {
	switch kind := p.IntN(10); {
	case kind < 2 && depth > 0:
		p.groups++
		return fmt.Sprintf("(?P<g%d>", p.groups) + p.sequence(depth-1) + ")"
	case kind < 3 && depth > 0:
		return pick(p.Rand, "(", "(?:", "(?i:") + p.sequence(depth-1) + "|" + p.sequence(depth-1) + ")"
	}
	return pick(p.Rand, "a", "b", " ", "ab", "é", "k", ".", `\S`, `\d`, `\w`, `[^ ]`, `[^é]`, `[aé]`, `\pL`, `\b`, `\B`, "$", `\x{fffd}`, `(?s:.)`,
		`(?:[^b ]|b.)`, `(?:ba|a)`, `([a1]|ab)`)
}

func TestSameGroupsAsRegexp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	matches := 0
	for range 4000 {
		maker := patternMaker{Rand: rng}
		pattern := pick(rng, "^", "") + maker.sequence(2) + "(?P<last>" + maker.sequence(1) + ")"
		program, err := Compile(pattern)
		if err != nil {
			t.Fatal(err)
		}
		m := program.NewMatcher()
		for range 25 {
			var line []byte
			for range rng.IntN(12) {
				line = append(line, pick(rng, "a", "a", "b", "ab", " ", "1", "é", "K", "\u212a", "\xff", "\xc3", "\xa9", "\n", strings.Repeat("a", 33))...)
			}
			line = append(line, strings.Repeat("a", 64*rng.IntN(2))...)[:len(line)]
			got, want := m.Match(line), program.FindSubmatchIndex(line)
			same := (got == nil) == (want == nil)
			for group, name := range program.SubexpNames() {
				same = same && (want == nil || name == "" || slices.Equal(got[2*group:][:2], want[2*group:][:2]))
			}
			if !same {
				t.Fatalf("%s on %q: got %v, want %v", pattern, line, got, want)
			}
			if program.code != nil {
				if matched, _ := m.run(line); matched {
					matches++
				}
			}
		}
	}
	if matches < 5000 {
		t.Errorf("only %d lines were matched without package regexp", matches)
	}
}

func TestCostlyLinesAreGivenUp(t *testing.T) {
	for _, pattern := range []string{`^(?P<x>a+)+b`, `(?P<x>a*)a*a*a*b`, `^(?P<x>a|aa)*$`, `(?P<x>.*?)a!!`} {
		program, _ := Compile(pattern)
		m, line := program.NewMatcher(), []byte(strings.Repeat("a", 20_000)+"!")
		if _, decided := m.run(line); decided || m.Match(line) != nil {
			t.Errorf("%s was not left to package regexp", pattern)
		}
	}
}

func BenchmarkLogLine(b *testing.B) {
	const text = `192.0.2.7 - frank [09/Mar/2024:14:05:09 -0700] "GET /shop/köln/list?id=12345 HTTP/1.1" 200 48213 "-" "Mozilla/5.0 (X11; Linux x86_64)"`
	line := append(make([]byte, 0, 2*len(text)), text...)
	for name, pattern := range map[string]string{
		"one-pass":   `^\S+ \S+ \S+ \[(?P<at>[^\]]+)\] "[^"]*" (?P<status>\d+) (?P<bytes>\d+) `,
		"greedy":     `^(?P<host>.*) - .* \[(?P<at>.*)\] "(?P<request>.*)" (?P<status>\d{3}) (?P<bytes>\d+) "(?P<from>.*)" "(?P<agent>.*)"$`,
		"lazy":       `^(?P<host>.*?) .*?\[(?P<at>.*?)\] "(?P<verb>GET|POST|PUT) (?P<path>.*?)(?:\?.*?)? HTTP/[\d.]+" (?P<status>\d+) (?P<bytes>\d+|-)`,
		"escapes":    `^(?P<host>\d{1,3}(?:\.\d{1,3}){3}) \S+ \S+ \[[^]]*\] "(?P<request>(?:[^"\\]|\\.)*)" (?P<status>\d+)`,
		"unanchored": `(?P<status>\d{3}) (?P<bytes>\d+) "`,
	} {
		program, _ := Compile(pattern)
		m := program.NewMatcher()
		for engine, match := range map[string]func([]byte) []int{"match": m.Match, "regexp": program.FindSubmatchIndex} {
			b.Run(name+"/"+engine, func(b *testing.B) {
				for b.Loop() {
					if match(line) == nil {
						b.Fatal("no match")
					}
				}
			})
		}
	}
}
