package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"wasmr/host/input"
)

// readingArgs holds the flags that change how input is read, each as [NAME=]VALUE. They stay text
// until the plugin is known, because NAME= counts only if the plugin has an input of that name.
type readingArgs struct {
	format, delimiter, separator, skipRows, encoding []string
	decimalMark, quote, escape, comment              []string
	noHeader                                         []string // names of inputs; "" is all
}

func (r *readingArgs) flags() []cli.Flag {
	return []cli.Flag{
		newFlag("input-format", "read input as `[NAME=]FORMAT`, and not as the plugin declares", collect(&r.format, parseText)),
		newFlag("delimiter", "end each input record at `[NAME=]STRING`; escapes such as \\n work", collect(&r.delimiter, parseEscaped)),
		newFlag("separator", "end each input field at `[NAME=]STRING`; escapes such as \\t work", collect(&r.separator, parseEscaped)),
		newFlag("quote", "read fields that are quoted with `[NAME=]CHAR`; with none, quotes are plain text", collect(&r.quote, parseEscaped)),
		newFlag("escape", "read fields in which `[NAME=]CHAR` escapes the next character, as a backslash may", collect(&r.escape, parseEscaped)),
		newFlag("comment", "pass over input lines that start with `[NAME=]PREFIX`", collect(&r.comment, parseEscaped)),
		newFlag("no-header", "take CSV and TSV columns by position; for one input, write --no-header=`NAME`", each(r.setNoHeader)),
		newFlag("skip-rows", "pass over `[NAME=]N` rows at the top of each input file", collect(&r.skipRows, parseText)),
		newFlag("encoding", "decode input from `[NAME=]CHARSET`, such as utf-16le or windows-1252", collect(&r.encoding, parseText)),
		newFlag("decimal-mark", "read numbers whose decimal mark is `[NAME=]MARK`, a point or a comma", collect(&r.decimalMark, parseText)),
	}
}

func (r *readingArgs) setNoHeader(name string) error {
	switch name {
	case "true":
		r.noHeader = append(r.noHeader, "")
	case "false":
		r.noHeader = nil
	default:
		r.noHeader = append(r.noHeader, name)
	}
	return nil
}

// options returns the settings of each of the plugin's inputs, by name. It leaves out those with none.
func (r *readingArgs) options(inputs []string) (map[string]input.Options, error) {
	for _, name := range r.noHeader {
		if name != "" && !slices.Contains(inputs, name) {
			return nil, fmt.Errorf("--no-header: the plugin has no input %q", name)
		}
	}
	all := map[string]input.Options{}
	for _, name := range inputs {
		value := func(args []string) string { return valueFor(name, inputs, args) }
		skipRows, err := strconv.ParseUint(cmp.Or(value(r.skipRows), "0"), 10, 31)
		if err != nil {
			return nil, fmt.Errorf("--skip-rows takes [NAME=]N with a whole number, not %q", value(r.skipRows))
		}
		options := input.Options{
			Format:      value(r.format),
			Delimiter:   value(r.delimiter),
			Separator:   value(r.separator),
			NoHeader:    slices.Contains(r.noHeader, "") || slices.Contains(r.noHeader, name),
			SkipRows:    int(skipRows),
			Encoding:    value(r.encoding),
			DecimalMark: value(r.decimalMark),
			Quote:       value(r.quote),
			Escape:      value(r.escape),
			Comment:     value(r.comment),
		}
		if options != (input.Options{}) {
			all[name] = options
		}
	}
	return all, nil
}

// valueFor returns the last [NAME=]VALUE that names the input, or else the last that names none.
func valueFor(name string, inputs, args []string) string {
	var named, unnamed string
	for _, arg := range args {
		prefix, value, hasPrefix := strings.Cut(arg, "=")
		switch {
		case !hasPrefix || !slices.Contains(inputs, prefix):
			unnamed = arg
		case prefix == name:
			named = value
		}
	}
	return cmp.Or(named, unnamed)
}
