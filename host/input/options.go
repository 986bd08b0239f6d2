package input

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/text"
)

// Options are the user's settings for reading one input. A zero value leaves the choice to the
// plugin or the reader. The history stores them, so their tags must not change.
type Options struct {
	Format      string `msgpack:"format,omitempty" json:"format,omitempty"`
	Delimiter   string `msgpack:"delimiter,omitempty" json:"delimiter,omitempty"` // ends a record
	Separator   string `msgpack:"separator,omitempty" json:"separator,omitempty"` // ends a field
	NoHeader    bool   `msgpack:"no_header,omitempty" json:"no_header,omitempty"`
	SkipRows    int    `msgpack:"skip_rows,omitempty" json:"skip_rows,omitempty"`       // at the top of each file
	Encoding    string `msgpack:"encoding,omitempty" json:"encoding,omitempty"`         // of text with no byte order mark
	DecimalMark string `msgpack:"decimal_mark,omitempty" json:"decimal_mark,omitempty"` // "." or ","
	Quote       string `msgpack:"quote,omitempty" json:"quote,omitempty"`               // one byte, or "none"
	Escape      string `msgpack:"escape,omitempty" json:"escape,omitempty"`             // one byte; the quote itself if quotes are doubled
	Comment     string `msgpack:"comment,omitempty" json:"comment,omitempty"`           // starts a line that is not a record; or "none"
}

// Apply returns the input as the options change it. It refuses options that would give the plugin
// records of another shape, or would have no effect. Plan needs both the result and the options.
func (o Options) Apply(in abi.Input) (abi.Input, error) {
	if in.Format == abi.FormatRange {
		return in, nil
	}
	if o.Format == abi.FormatText {
		o.Format = abi.FormatLines
	}
	if o.Format != "" && o.Format != in.Format {
		was := in
		in.Format = o.Format
		if slices.Contains(format.Readable(), o.Format) && !canReplace(in, was) {
			return was, fmt.Errorf("--input-format %s gives %s, but the plugin reads %s (%s)", o.Format, shape(in), shape(was), was.Format)
		}
		in.Delimiter, in.Separator, in.NoHeader = "", "", false
	}
	in.Delimiter = cmp.Or(o.Delimiter, in.Delimiter)
	in.Separator = cmp.Or(o.Separator, in.Separator)
	in.NoHeader = in.NoHeader || o.NoHeader
	return in, cmp.Or(Check(in), o.checkFormat(in), o.checkValues(in))
}

// checkFormat refuses the options that the input's format has no use for.
func (o Options) checkFormat(in abi.Input) error {
	for _, option := range []struct {
		flag, hint string
		set, fits  bool
	}{
		{"--delimiter", " (it ends records, and --separator ends fields)", o.Delimiter != "", slices.Contains(lineFormats, in.Format)},
		{"--separator", " (it ends fields, and --delimiter ends records)", o.Separator != "", isTable(in) || in.Format == abi.FormatKeyValue},
		{"--no-header", "", o.NoHeader, isTable(in)},
		{"--skip-rows", "", o.SkipRows != 0, isText(in)},
		{"--encoding", "", o.Encoding != "", isText(in)},
		{"--decimal-mark", "", o.DecimalMark != "", isTable(in) || in.Format == abi.FormatPattern},
		{"--quote", "", o.Quote != "", isTable(in)},
		{"--escape", "", o.Escape != "", isTable(in)},
		{"--comment", "", o.Comment != "", isText(in)},
	} {
		if option.set && !option.fits {
			return fmt.Errorf("%s does not apply to the format %s%s", option.flag, in.Format, option.hint)
		}
	}
	return nil
}

func (o Options) checkValues(in abi.Input) error {
	isMark := func(s string) bool {
		return len(s) == 1 && s[0] < utf8.RuneSelf && !strings.Contains("\x00\r\n"+in.Separator, s)
	}
	switch {
	case o.SkipRows < 0:
		return errors.New("--skip-rows cannot be negative")
	case o.Quote != "" && o.Quote != format.None && !isMark(o.Quote):
		return fmt.Errorf("--quote takes none, or one ASCII character that ends neither a field nor a line, not %q", o.Quote)
	case o.Escape != "" && !isMark(o.Escape):
		return fmt.Errorf("--escape takes one ASCII character that ends neither a field nor a line, not %q", o.Escape)
	case in.Delimiter != "" && (o.Escape != "" || o.Quote != "" && o.Quote != format.None):
		return errors.New("--quote and --escape need records that end at line endings, and not at a delimiter")
	case len(o.Comment) > maxMark || strings.ContainsAny(o.Comment, "\r\n"):
		return fmt.Errorf("--comment takes at most %d bytes, with no line ending", maxMark)
	}
	_, err := convert.NotationOf(o.DecimalMark)
	if err == nil && o.Encoding != "" {
		err = text.CheckCharset(o.Encoding)
	}
	return err
}

// dialect returns what the options say of a text file.
func (o Options) dialect() format.Dialect {
	return format.Dialect{
		SkipRows: o.SkipRows, NoHeader: o.NoHeader, Separator: o.Separator != "", DecimalMark: o.DecimalMark,
		Quote: o.Quote, Escape: o.Escape, Comment: o.Comment,
	}
}
