package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
)

// format is how the files of one input format are read and cut.
type format struct {
	read func(in abi.Input, p Piece, s *stream) (decoder, error)
	// cut yields the pieces of a file, which is open as p.stream. Without it, files stay whole.
	cut func(p *planner, whole Piece) error
}

func findFormat(in abi.Input) (format, error) {
	if err := Check(in); err != nil {
		return format{}, err
	}
	switch in.Format {
	case abi.FormatFixed:
		return format{readFixed, cutFixed}, nil
	case abi.FormatWhole:
		return format{read: readWhole}, nil
	case abi.FormatRaw:
		return format{read: readRaw}, nil
	case abi.FormatMsgpack:
		return format{readMsgpack, cutMsgpack}, nil
	case abi.FormatSequenceFile:
		return format{readSequenceFile, cutSequenceFile}, nil
	case abi.FormatParquet:
		return format{readParquet, cutParquet}, nil
	}
	return format{readText, cutText}, nil
}

var (
	lineFormats   = []string{abi.FormatLines, abi.FormatKeyValue, abi.FormatRows, abi.FormatJSONL}
	quotedFormats = []string{abi.FormatCSV, abi.FormatTSV}
	otherFormats  = []string{abi.FormatParquet, abi.FormatMsgpack, abi.FormatSequenceFile, abi.FormatFixed, abi.FormatWhole, abi.FormatRaw, abi.FormatRange}
	allFormats    = slices.Concat(lineFormats, quotedFormats, otherFormats)
)

func isQuoted(in abi.Input) bool { return slices.Contains(quotedFormats, in.Format) }
func isTable(in abi.Input) bool  { return in.Format == abi.FormatRows || isQuoted(in) }
func isText(in abi.Input) bool   { return slices.Contains(lineFormats, in.Format) || isQuoted(in) }

// Limits on how an input is described.
const (
	maxMark  = 1 << 10 // bytes in a delimiter or separator
	maxScale = 18
)

// Check reports whether an input's format and settings make sense together.
func Check(in abi.Input) error {
	switch {
	case !slices.Contains(allFormats, in.Format):
		return fmt.Errorf("unknown input format %q: use one of %s", in.Format, strings.Join(allFormats, ", "))
	case len(in.Delimiter) > maxMark || len(in.Separator) > maxMark:
		return fmt.Errorf("a delimiter or separator may have at most %d bytes", maxMark)
	case in.Format == abi.FormatFixed && (in.Length < 1 || in.Length > abi.MaxRecord):
		return fmt.Errorf("the length of a fixed record must be from 1 byte to %d MiB", abi.MaxRecord>>20)
	case in.Lines < 0:
		return errors.New("the number of lines in a split cannot be negative")
	case isTable(in) && len(in.Columns) == 0:
		return fmt.Errorf("the format %s needs columns", in.Format)
	case isQuoted(in) && strings.ContainsAny(in.Separator, "\"\r\n"):
		return fmt.Errorf("a separator for %s cannot hold a quote or a line ending", in.Format)
	}
	for i, c := range in.Columns {
		switch {
		case c.Type == abi.TypeDecimal && (c.Scale < 0 || c.Scale > maxScale):
			return fmt.Errorf("%s: a decimal's scale must be from 0 to %d", columnName(c, i), maxScale)
		case isTable(in) && (c.Type == abi.TypeTuple || c.Type == abi.TypeList):
			return fmt.Errorf("%s: the format %s cannot hold a %s", columnName(c, i), in.Format, c.Type)
		case c.Name == "" && c.Type != abi.TypeNil && byName(in):
			return fmt.Errorf("%s needs a name to be found in %s", columnName(c, i), in.Format)
		}
	}
	return nil
}

func byName(in abi.Input) bool {
	return in.Format == abi.FormatJSONL || in.Format == abi.FormatParquet || isQuoted(in) && !in.NoHeader
}

func readsSome(in abi.Input) bool {
	return slices.ContainsFunc(in.Columns, func(c abi.Field) bool { return c.Type != abi.TypeNil })
}

func columnName(c abi.Field, i int) string {
	if c.Name == "" {
		return fmt.Sprintf("column %d", i+1)
	}
	return fmt.Sprintf("column %q", c.Name)
}

// shape describes the records that a plugin gets. Formats of one shape can stand in for each other.
func shape(in abi.Input) string {
	switch in.Format {
	case abi.FormatLines, abi.FormatFixed, abi.FormatWhole:
		return "strings"
	case abi.FormatKeyValue, abi.FormatSequenceFile, abi.FormatMsgpack:
		return "pairs"
	case abi.FormatRaw:
		return "raw bytes"
	case abi.FormatRange:
		return "integers"
	case abi.FormatJSONL, abi.FormatParquet:
		if len(in.Columns) == 0 {
			return "whole values"
		}
	}
	return "columns"
}

// Override applies the user's --input-format, --delimiter, --separator and --no-header to an input.
// An empty value changes nothing. It refuses what would give the plugin records of another shape,
// or would have no effect.
func Override(in abi.Input, format, delimiter, separator string, noHeader bool) (abi.Input, error) {
	return Options{Format: format, Delimiter: delimiter, Separator: separator, NoHeader: noHeader}.Apply(in)
}
