package match

import (
	"bytes"
	"regexp/syntax"
	"unicode/utf8"
)

// Limits on the work for one line, past which package regexp takes it.
const (
	stepsPerByte = 8 // an instruction is a step, and so are bytesPerStep bytes of a run
	bytesPerStep = 8
	spareSteps   = 256
	maxChoices   = 4096
)

// Matcher runs a program. It is not safe for concurrent use.
type Matcher struct {
	program *Program
	bounds  []int
	choices []choice
}

// choice is what to do when the path that was taken at the instruction pc fails. At a split it is
// to go the other way from least. At a run it is to try the other ends, from least to most. At a
// save it is to put least back in the slot, and go on failing.
type choice struct{ pc, least, most int }

// NewMatcher returns a matcher for one goroutine.
func (p *Program) NewMatcher() *Matcher {
	return &Matcher{program: p, bounds: make([]int, 2*(p.NumSubexp()+1))}
}

// Match returns nil if the line does not match. Otherwise it returns what FindSubmatchIndex would
// for the named groups, which lasts until the next call.
func (m *Matcher) Match(line []byte) []int {
	if m.program.code != nil {
		matched, decided := m.run(line)
		if matched {
			return m.bounds
		}
		if decided {
			return nil
		}
	}
	return m.program.FindSubmatchIndex(line)
}

func (m *Matcher) run(line []byte) (matched, decided bool) {
	code, bounds := m.program.code, m.bounds
	for i := range bounds {
		bounds[i] = -1
	}
	m.choices = m.choices[:0]
	pc, pos := 0, 0
	for steps := stepsPerByte*len(line) + spareSteps; steps > 0; steps-- {
		in := &code[pc]
		pc++
		switch in.op {
		case opLiteral:
			if pos < len(line) && line[pos] == in.text[0] && (len(in.text) == 1 || hasPrefix(line[pos:], in.text)) {
				pos += len(in.text)
				continue
			}
		case opRun:
			least, most := in.extent(line, pos)
			steps -= (most - pos) / bytesPerStep
			if least <= most && in.onlyEnd {
				pos = most
				continue
			}
			if least <= most {
				m.choices = append(m.choices, choice{pc - 1, least, most})
			}
		case opSave:
			if len(m.choices) > 0 {
				m.choices = append(m.choices, choice{pc: pc - 1, least: bounds[in.slot]})
			}
			bounds[in.slot] = pos
			continue
		case opSplit:
			m.choices = append(m.choices, choice{pc: pc - 1, least: pos})
			pc = in.first
			if len(m.choices) > maxChoices {
				return false, false
			}
			continue
		case opJump:
			pc = in.first
			continue
		case opAssert:
			if contextAt(line, pos)&in.context != 0 {
				continue
			}
		case opMatch:
			return true, true
		}
		pc, pos = m.backtrack(line)
		if pc < 0 {
			return false, true
		}
	}
	return false, false
}

func hasPrefix(line []byte, text string) bool {
	return len(line) >= len(text) && string(line[:len(text)]) == text
}

// contextAt needs only bytes, since no assertion tells characters past ASCII apart.
func contextAt(line []byte, pos int) syntax.EmptyOp {
	before, after := rune(-1), rune(-1)
	if pos > 0 {
		before = rune(line[pos-1])
	}
	if pos < len(line) {
		after = rune(line[pos])
	}
	return syntax.EmptyOpContext(before, after)
}

// backtrack takes the latest choice that is left, and returns where to go on. The pc is -1 if there is none.
func (m *Matcher) backtrack(line []byte) (pc, pos int) {
	for ; len(m.choices) > 0; m.choices = m.choices[:len(m.choices)-1] {
		c := &m.choices[len(m.choices)-1]
		switch in := &m.program.code[c.pc]; in.op {
		case opSave:
			m.bounds[in.slot] = c.least
		case opSplit:
			m.choices = m.choices[:len(m.choices)-1]
			return in.second, c.least
		default:
			end := c.takeEnd(in, line)
			if end >= 0 {
				return c.pc + 1, end
			}
		}
	}
	return -1, 0
}

// takeEnd returns the next end of a run to try, or -1, and leaves the others in the choice.
func (c *choice) takeEnd(run *instruction, line []byte) (end int) {
	if c.least > c.most {
		return -1
	}
	if run.follower != anyByte {
		// A literal starts with a byte that no character has inside it.
		candidates := line[c.least:min(c.most+1, len(line))]
		find := bytes.LastIndexByte
		if run.lazy {
			find = bytes.IndexByte
		}
		at := find(candidates, byte(run.follower))
		if at < 0 {
			return -1
		}
		end = c.least + at
		if run.lazy {
			c.least = end + 1
		} else {
			c.most = end - 1
		}
		return end
	}
	if run.lazy {
		if run.cannotFollow != nil {
			c.least += span(run.cannotFollow, 0, line[c.least:c.most])
		}
		_, size := utf8.DecodeRune(line[c.least:])
		end, c.least = c.least, c.least+max(size, 1)
		return end
	}
	_, size := utf8.DecodeLastRune(line[c.least:c.most])
	end, c.most = c.most, c.most-max(size, 1)
	return end
}
