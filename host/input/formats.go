package input

import (
	"errors"
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format"
	"wasmr/host/format/convert"

	// These register their readers, as packages csv and text do.
	_ "wasmr/host/format/avro"
	_ "wasmr/host/format/json"
	_ "wasmr/host/format/msgpack"
	_ "wasmr/host/format/parquet"
	_ "wasmr/host/format/seqfile"
)

var lineFormats = []string{abi.FormatLines, abi.FormatKeyValue, abi.FormatRows, abi.FormatJSONL, abi.FormatPattern}

func hasQuotes(in abi.Input) bool { return in.Format == abi.FormatCSV || in.Format == abi.FormatTSV }
func isTable(in abi.Input) bool   { return in.Format == abi.FormatRows || hasQuotes(in) }
func isText(in abi.Input) bool    { return slices.Contains(lineFormats, in.Format) || hasQuotes(in) }

// isCompressedInside reports whether a format's files are compressed as a rule, whatever their names say.
func isCompressedInside(name string) bool { return name == abi.FormatParquet || name == abi.FormatAvro }

func findsByName(in abi.Input) bool {
	switch in.Format {
	case abi.FormatJSONL, abi.FormatParquet, abi.FormatAvro, abi.FormatPattern:
		return true
	}
	return hasQuotes(in) && !in.NoHeader
}

// maxMark is the most bytes in a delimiter, separator or comment prefix.
const maxMark = 1 << 10

// Check reports whether an input's format and settings make sense together.
func Check(in abi.Input) error {
	if in.Format == abi.FormatRange {
		return nil
	}
	r, err := format.FindReader(in.Format)
	switch {
	case err != nil:
		return err
	case len(in.Delimiter) > maxMark || len(in.Separator) > maxMark:
		return fmt.Errorf("a delimiter or separator may have at most %d bytes", maxMark)
	case in.Lines < 0:
		return errors.New("the number of lines in a split cannot be negative")
	}
	for i, c := range in.Columns {
		if c.Name == "" && c.Type != abi.TypeNil && !in.ReadsRows() && findsByName(in) {
			return fmt.Errorf("%s needs a name to be found in %s", convert.ColumnName(c, i), in.Format)
		}
		if err := logical.Check(c); err != nil {
			return fmt.Errorf("column %w", err)
		}
	}
	if r.Check == nil {
		return nil
	}
	return r.Check(in)
}

// shape describes the records that a plugin gets.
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
	case abi.FormatJSONL, abi.FormatParquet, abi.FormatAvro:
		if len(in.Columns) == 0 {
			return "whole values"
		}
	}
	return "columns"
}

// canReplace reports whether an input in another format gives a plugin the records that it declared.
func canReplace(other, declared abi.Input) bool { return shape(other) == shape(declared) }
