package format

import (
	"fmt"
	"io"
	"slices"

	"wasmr/abi"
	"wasmr/host/format/convert"
	"wasmr/host/format/filter"
)

// Open starts reading a piece. The records are in.Columns of the rows that meet in.Where. The columns
// of both may come from the file or from its partition.
func Open(in abi.Input, src *Source) (Decoder, error) {
	r, err := FindReader(in.Format)
	if err != nil {
		return nil, err
	}
	part, err := partitionOf(in, src.Partition)
	if err != nil {
		return nil, err
	}
	isSettled, mayMatch, err := part.test(in)
	switch {
	case err != nil:
		return nil, err
	case !mayMatch:
		return DecodeFunc(func(*Buffer) error { return io.EOF }), nil
	case isSettled:
		in.Where = nil
	}
	var batches BatchReader
	switch {
	case r.Batches != nil:
		batches, err = r.Batches(in, src)
	case len(in.Where) == 0 && !slices.ContainsFunc(in.Columns, part.has):
		return r.Rows(in, src)
	default:
		batches, err = batchRows(r, in, src)
	}
	if err != nil {
		return nil, err
	}
	s, err := newScan(in, batches, part, &src.Skipped)
	if err != nil {
		batches.Close()
		return nil, err
	}
	return s, nil
}

// FileColumns returns the columns that must be read from a file: those that the input declares or
// tests, and that the file's directories do not give.
func FileColumns(in abi.Input, src *Source) []abi.Field {
	return slices.DeleteFunc(filter.Columns(in), func(f abi.Field) bool { return findPartition(src.Partition, f) >= 0 })
}

// FindColumns returns the columns to read from a file that has the given names, and the index of
// each among them, or -1. An input that declares no columns reads all, with no type.
func FindColumns(in abi.Input, src *Source, names []string) (columns []abi.Field, indexes []int, err error) {
	if len(in.Columns) == 0 {
		for i, name := range names {
			if f := (abi.Field{Name: name, Type: abi.TypeAny}); findPartition(src.Partition, f) < 0 {
				columns, indexes = append(columns, f), append(indexes, i)
			}
		}
		return columns, indexes, nil
	}
	columns = FileColumns(in, src)
	var wanted, found int
	for _, f := range columns {
		index := -1
		if f.Type != abi.TypeNil {
			wanted++
			if index, err = convert.FindName(names, f.Name); err != nil {
				return nil, nil, err
			}
			if index < 0 && !f.Optional {
				return nil, nil, fmt.Errorf("it has no column %q, only %q", f.Name, names)
			}
		}
		if index >= 0 {
			found++
		}
		indexes = append(indexes, index)
	}
	if wanted > 0 && found == 0 && len(src.Partition) == 0 {
		return nil, nil, fmt.Errorf("it has none of the plugin's columns, only %q", names)
	}
	return columns, indexes, nil
}
