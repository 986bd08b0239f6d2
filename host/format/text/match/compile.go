// Package match finds the named groups of a regular expression in lines, as package regexp does, but
// several times as fast on the patterns that cut logs.
//
// A pattern becomes a program for a backtracking machine whose main instruction takes a whole run of
// one class of characters, 32 bytes at a time. Most runs can end in only one place, so most lines are
// matched in one pass. A line that has cost a few times its length goes to package regexp, which
// keeps the time linear.
package match

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

type opcode uint8

const (
	opLiteral opcode = iota // take text
	opRun                   // take from min to max characters of a class
	opSave                  // note the position in a slot
	opSplit                 // go to first, and if that fails, to second
	opJump                  // go to first
	opAssert                // test the position, as ^ and \b do
	opMatch
)

const (
	unbounded = -1 // as an instruction's max
	anyByte   = -1 // as an instruction's follower
)

type instruction struct {
	op   opcode
	text string
	slot int

	class        *class
	min, max     int
	lazy         bool   // the shortest run is tried first
	onlyEnd      bool   // nothing can follow the run before its end, so it never gives anything back
	follower     int    // the byte that must follow the run
	cannotFollow *class // ASCII characters, if some other class must follow it

	first, second int
	context       syntax.EmptyOp
}

// Program is a compiled pattern. Goroutines may share it.
type Program struct {
	*regexp.Regexp
	code []instruction // nil if only package regexp can run the pattern
}

// programs saves compiling a job's pattern again for each of its files.
var programs sync.Map

// Compile compiles a pattern in the syntax of package regexp.
func Compile(pattern string) (*Program, error) {
	if p, ok := programs.Load(pattern); ok {
		return p.(*Program), nil
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &Program{Regexp: re, code: compile(tree)}
	programs.Store(pattern, p)
	return p, nil
}

type compiler struct {
	code        []instruction
	unsupported bool
}

func compile(tree *syntax.Regexp) []instruction {
	var c compiler
	first := tree
	if tree.Op == syntax.OpConcat {
		first = tree.Sub[0]
	}
	switch {
	case first.Op != syntax.OpBeginText:
		// A match may start anywhere, and the leftmost wins.
		c.add(instruction{op: opRun, class: newClass([]rune{0, unicode.MaxRune}), max: unbounded, lazy: true})
	case first != tree:
		tree.Sub = tree.Sub[1:]
	}
	c.node(tree)
	c.add(instruction{op: opMatch})
	if c.unsupported {
		return nil
	}
	for pc := range c.code {
		if c.code[pc].op == opRun {
			c.findFollower(pc)
		}
	}
	return c.code
}

func (c *compiler) add(in instruction) (pc int) {
	c.code = append(c.code, in)
	return len(c.code) - 1
}

var contexts = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginLine:      syntax.EmptyBeginLine,
	syntax.OpEndLine:        syntax.EmptyEndLine,
	syntax.OpBeginText:      syntax.EmptyBeginText,
	syntax.OpEndText:        syntax.EmptyEndText,
	syntax.OpWordBoundary:   syntax.EmptyWordBoundary,
	syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

func (c *compiler) node(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpEmptyMatch:
	case syntax.OpLiteral:
		c.literal(re)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		c.add(instruction{op: opRun, class: classOf(re), min: 1, max: 1})
	case syntax.OpCapture:
		c.group(re)
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			c.node(sub)
		}
	case syntax.OpAlternate:
		c.alternatives(re.Sub)
	case syntax.OpStar:
		c.repeat(re, 0, unbounded)
	case syntax.OpPlus:
		c.repeat(re, 1, unbounded)
	case syntax.OpQuest:
		c.repeat(re, 0, 1)
	case syntax.OpRepeat:
		c.repeat(re, re.Min, re.Max)
	default:
		context, known := contexts[re.Op]
		c.unsupported = c.unsupported || !known
		c.add(instruction{op: opAssert, context: context})
	}
}

func (c *compiler) literal(re *syntax.Regexp) {
	// The replacement character also matches any byte that is not UTF-8.
	text := string(re.Rune)
	if re.Flags&syntax.FoldCase == 0 && !strings.Contains(text, string(utf8.RuneError)) {
		c.add(instruction{op: opLiteral, text: text})
		return
	}
	for _, r := range re.Rune {
		c.node(&syntax.Regexp{Op: syntax.OpCharClass, Rune: caseRanges(r, re.Flags)})
	}
}

func (c *compiler) group(re *syntax.Regexp) {
	if re.Name == "" {
		c.node(re.Sub[0])
		return
	}
	c.add(instruction{op: opSave, slot: 2 * re.Cap})
	c.node(re.Sub[0])
	c.add(instruction{op: opSave, slot: 2*re.Cap + 1})
}

func (c *compiler) alternatives(subs []*syntax.Regexp) {
	if len(subs) == 1 {
		c.node(subs[0])
		return
	}
	split := c.add(instruction{op: opSplit})
	c.node(subs[0])
	jump := c.add(instruction{op: opJump})
	c.endSplit(split, false)
	c.alternatives(subs[1:])
	c.code[jump].first = len(c.code)
}

// endSplit makes a split choose between the code after it and the code that comes next.
func (c *compiler) endSplit(pc int, lazy bool) {
	split := &c.code[pc]
	split.first, split.second = pc+1, len(c.code)
	if lazy {
		split.first, split.second = split.second, split.first
	}
}

func (c *compiler) repeat(re *syntax.Regexp, least, most int) {
	sub, lazy := re.Sub[0], re.Flags&syntax.NonGreedy != 0
	if class := classOf(sub); class != nil {
		c.add(instruction{op: opRun, class: class, min: least, max: most, lazy: lazy})
		return
	}
	if unrolled := unroll(sub, least, most); unrolled != nil && !lazy {
		c.node(unrolled)
		return
	}
	// Engines differ in what an empty turn of a loop captures.
	c.unsupported = c.unsupported || most != 1 && mayBeEmpty(sub)
	for range least {
		c.node(sub)
	}
	if most == unbounded {
		split := c.add(instruction{op: opSplit})
		c.node(sub)
		c.add(instruction{op: opJump, first: split})
		c.endSplit(split, lazy)
		return
	}
	var splits []int
	for range most - least {
		splits = append(splits, c.add(instruction{op: opSplit}))
		c.node(sub)
	}
	for _, split := range splits {
		c.endSplit(split, lazy)
	}
}

// findFollower looks at what must come after the run at pc.
func (c *compiler) findFollower(pc int) {
	run := &c.code[pc]
	next := pc + 1
	for c.code[next].op == opSave || c.code[next].op == opJump {
		if c.code[next].op == opJump {
			next = c.code[next].first
		} else {
			next++
		}
	}
	run.follower, run.onlyEnd = anyByte, run.min == run.max
	switch in := &c.code[next]; {
	case in.op == opLiteral:
		first, _ := utf8.DecodeRuneInString(in.text)
		run.follower = int(in.text[0])
		run.onlyEnd = run.onlyEnd || !run.class.has(first)
	case in.op == opRun && in.min > 0:
		run.onlyEnd = run.onlyEnd || !run.class.overlaps(in.class)
		run.cannotFollow = in.class.otherASCII()
	case in.op == opMatch && !run.lazy, in.op == opAssert && in.context == syntax.EmptyEndText:
		run.onlyEnd = true
	}
}
