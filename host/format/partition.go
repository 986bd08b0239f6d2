package format

import (
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/host/format/convert"
	"wasmr/host/format/filter"
	"wasmr/host/format/vector"
)

// partition has the columns that an input reads from a file's directories, in the input's types.
type partition struct {
	columns []abi.Field
	vectors []*vector.Vector
}

func findPartition(values []PartitionValue, f abi.Field) int {
	if f.Name == "" || len(values) == 0 {
		return -1
	}
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = v.Column
	}
	index, err := convert.FindName(names, f.Name)
	if err != nil { // two directories have the name, so the file must say
		return -1
	}
	return index
}

func partitionOf(in abi.Input, values []PartitionValue) (p partition, err error) {
	if len(values) == 0 {
		return p, nil
	}
	columns := filter.Columns(in)
	if len(in.Columns) == 0 { // a record that has all columns gets these as text, whatever is tested
		columns = nil
		for _, v := range values {
			columns = append(columns, abi.Field{Name: v.Column, Type: abi.TypeString, Optional: true})
		}
	}
	for _, f := range columns {
		at := findPartition(values, f)
		if at < 0 {
			continue
		}
		value := []byte{abi.NilByte}
		if !values[at].Null {
			f.Layout = "" // which is how the file's own text spells it
			if value, err = convert.New(f).AppendText(nil, []byte(values[at].Text), true); err != nil {
				return p, fmt.Errorf("its directory gives column %q the value %q, which %w", f.Name, values[at].Text, err)
			}
		}
		p.columns, p.vectors = append(p.columns, f), append(p.vectors, vector.Constant(value))
	}
	return p, nil
}

func (p partition) has(f abi.Field) bool {
	return slices.ContainsFunc(p.columns, func(c abi.Field) bool { return c.Name == f.Name })
}

// Vector makes the partition a batch, whose rows are all the same.
func (p partition) Vector(column int) (*vector.Vector, error) { return p.vectors[column], nil }

// test reports whether rows of the partition may meet an input's conditions, and whether that
// settles it for all of them.
func (p partition) test(in abi.Input) (isSettled, mayMatch bool, err error) {
	if len(in.Where) == 0 || len(p.columns) == 0 {
		return false, true, nil
	}
	f, err := filter.New(in, p.columns)
	if err != nil {
		return false, false, err
	}
	if !slices.Contains(f.Tested(), -1) {
		mask, err := f.Apply(p, 1)
		return !f.MayRefuse(), err == nil && mask[0] != 0, err
	}
	return false, f.MayMatch(func(column int) filter.Zone {
		v := p.vectors[column]
		return filter.Zone{NoNulls: v.Nulls == nil, NoValues: v.Nulls != nil, Bounds: v.Entries}
	}), nil
}

// MayMatch reports whether the files under some directories can have rows that meet an input's
// conditions. The values may be those of only the outer directories.
func MayMatch(in abi.Input, values []PartitionValue) (bool, error) {
	p, err := partitionOf(in, values)
	if err != nil {
		return false, err
	}
	_, mayMatch, err := p.test(in)
	return mayMatch, err
}
