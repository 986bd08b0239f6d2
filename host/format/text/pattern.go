package text

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/text/match"
)

func init() {
	pattern := lineFormat(preparePattern)
	format.RegisterReader(abi.FormatPattern, format.Reader{Check: checkPattern, Schema: patternSchema, Cut: pattern.Cut, Rows: pattern.Rows})
}

func checkPattern(in abi.Input) error {
	re, err := regexp.Compile(in.Pattern)
	if err != nil {
		return fmt.Errorf("the pattern: %w", err)
	}
	_, err = findGroups(re, in.Columns)
	return err
}

// findGroups returns the number of each column's group, or -1.
func findGroups(re *regexp.Regexp, columns []abi.Field) ([]int, error) {
	groups := make([]int, len(columns))
	for i, c := range columns {
		groups[i] = -1
		if c.Type == abi.TypeNil || c.Name == "" {
			continue
		}
		group, err := convert.FindName(re.SubexpNames(), c.Name)
		if err != nil {
			return nil, fmt.Errorf("the pattern has two groups named %q: rename one", c.Name)
		}
		groups[i] = group
	}
	return groups, nil
}

func patternSchema(in abi.Input, _ *format.Source) (columns []abi.Field, err error) {
	re, err := regexp.Compile(in.Pattern)
	if err != nil {
		return nil, err
	}
	for _, name := range re.SubexpNames() {
		if name != "" {
			columns = append(columns, abi.Field{Name: name, Type: abi.TypeString, Optional: true})
		}
	}
	return columns, nil
}

// patternRows cuts lines into columns by a pattern's named groups.
type patternRows struct {
	matcher *match.Matcher
	columns []convert.Column
	groups  []int
}

func preparePattern(in abi.Input, src *format.Source, d *Decoder) error {
	program, err := match.Compile(in.Pattern)
	if err != nil {
		return err
	}
	notation, err := convert.NotationOf(src.Dialect.DecimalMark)
	if err != nil {
		return err
	}
	p := &patternRows{matcher: program.NewMatcher(), columns: convert.NewAll(in.Columns)}
	p.groups, err = findGroups(program.Regexp, in.Columns)
	for i, group := range p.groups {
		c := &p.columns[i]
		if group < 0 && c.Kind != convert.KindNil && !c.Optional {
			return fmt.Errorf("the pattern has no group (?P<%s>...), and no directory gives that column", c.Name)
		}
		c.Notation = notation
	}
	d.Encode = p.encode
	return err
}

var (
	errNoMatch = errors.New("the line does not match the pattern")
	errNoGroup = errors.New("is in a part of the pattern that the line lacks, and is not optional")
)

func (p *patternRows) encode(dst, line []byte) (_ []byte, err error) {
	bounds := p.matcher.Match(line)
	if bounds == nil {
		return nil, refuseLine(line)
	}
	dst = abi.AppendArray(dst, len(p.groups))
	for i, group := range p.groups {
		c := &p.columns[i]
		switch {
		case group < 0 || bounds[2*group] < 0:
			dst, err = c.AppendAbsent(dst, errNoGroup)
		case c.Kind == convert.KindString:
			dst = AppendShort(dst, line[bounds[2*group]:bounds[2*group+1]])
		default:
			dst, err = c.AppendShown(dst, line[bounds[2*group]:bounds[2*group+1]])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", convert.ColumnName(c.Field, i), err)
		}
	}
	return dst, nil
}

func refuseLine(line []byte) error {
	if len(bytes.TrimSpace(line)) == 0 {
		return Blank
	}
	return errNoMatch
}
