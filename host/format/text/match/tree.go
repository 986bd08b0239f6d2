package match

import (
	"regexp/syntax"
	"slices"
	"unicode"
)

// caseRanges returns the ranges that a literal character stands for.
func caseRanges(r rune, flags syntax.Flags) []rune {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); other != r && flags&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	slices.Sort(ranges)
	return ranges
}

// classOf returns nil for an expression that is not one character.
func classOf(re *syntax.Regexp) *class {
	switch {
	case re.Op == syntax.OpCharClass:
		return newClass(re.Rune)
	case re.Op == syntax.OpAnyChar:
		return newClass([]rune{0, unicode.MaxRune})
	case re.Op == syntax.OpAnyCharNotNL:
		return newClass([]rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune})
	case re.Op == syntax.OpLiteral && len(re.Rune) == 1:
		return newClass(caseRanges(re.Rune[0], re.Flags))
	}
	return nil
}

func mayBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpCapture, syntax.OpPlus:
		return mayBeEmpty(re.Sub[0])
	case syntax.OpRepeat:
		return re.Min == 0 || mayBeEmpty(re.Sub[0])
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, mayBeEmpty)
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !mayBeEmpty(sub) })
	}
	return true
}

// unroll turns a loop such as (?:[^"\\]|\\.)*, which takes a turn for each character, into
// [^"\\]*(?:\\.[^"\\]*)*. The two try the same ends in the same order if no character can start both
// alternatives. It returns nil for any other loop.
func unroll(body *syntax.Regexp, least, most int) *syntax.Regexp {
	choice := body
	if body.Op == syntax.OpCapture && body.Name == "" {
		choice = body.Sub[0]
	}
	if most != unbounded || choice.Op != syntax.OpAlternate || len(choice.Sub) != 2 {
		return nil
	}
	single, other := choice.Sub[0], choice.Sub[1]
	if classOf(single) == nil {
		single, other = other, single
	}
	class, first := classOf(single), firstClass(other)
	if class == nil || first == nil || class.overlaps(first) {
		return nil
	}
	star := func(re *syntax.Regexp) *syntax.Regexp {
		return &syntax.Regexp{Op: syntax.OpStar, Sub: []*syntax.Regexp{re}}
	}
	concat := func(subs ...*syntax.Regexp) *syntax.Regexp { return &syntax.Regexp{Op: syntax.OpConcat, Sub: subs} }
	return concat(append(slices.Repeat([]*syntax.Regexp{choice}, least), star(single), star(concat(other, star(single))))...)
}

// firstClass returns the characters that an expression must start with, or nil if that is not plain.
func firstClass(re *syntax.Regexp) *class {
	switch re.Op {
	case syntax.OpLiteral:
		return newClass(caseRanges(re.Rune[0], re.Flags))
	case syntax.OpConcat:
		return firstClass(re.Sub[0])
	}
	return classOf(re)
}
