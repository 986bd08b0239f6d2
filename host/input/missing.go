package input

import (
	"context"
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/host/format/convert"
	"wasmr/host/format/filter"
	"wasmr/internal/storage"
)

const shortSample = 32 << 10

// Missing returns a warning for each optional or tested column that none of an input's files has,
// and that is therefore null in every row. It stops as soon as it has found them all. Files that
// cannot be read are left for their readers to report.
func Missing(ctx context.Context, in abi.Input, files []storage.File, opts PlanOptions) (warnings []string) {
	if !findsByName(in) || in.ReadsRows() || opts.Inferred || len(files) == 0 {
		return nil
	}
	wanted := slices.DeleteFunc(filter.Columns(in), func(f abi.Field) bool {
		mayBeAbsent := f.Optional || in.Format == abi.FormatJSONL && (f.Type == abi.TypeList || f.Type == abi.TypeMap)
		return !mayBeAbsent || f.Type == abi.TypeNil
	})
	// A table's new columns are in its last files, so a sample from end to end comes first.
	candidates := slices.Concat(files[:1], spread(files, sampledFiles))
	if in.Format != abi.FormatJSONL && len(files) > sampledFiles {
		candidates = slices.Concat(candidates, files)
	}
	dirs := newDirectories(ctx, in, opts)
	var seen []string
	for i := 0; i < len(candidates) && len(wanted) > 0; i++ {
		// A header is short, and as a rule the first lines of JSON have every member.
		sample := int64(shortSample)
		if i > 0 && in.Format == abi.FormatJSONL {
			sample = 0
		}
		names, err := dirs.columnNames(candidates[i], wanted, sample)
		if err != nil {
			return nil
		}
		if len(seen) == 0 {
			seen = names
		}
		wanted = without(wanted, names)
	}
	where := "no file of the input " + in.Name + " has"
	if in.Format == abi.FormatJSONL {
		where = "no line in a sample of the input " + in.Name + " has"
	}
	for _, f := range wanted {
		if len(seen) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s the column %q, so it has no values; the first has %.200s", where, f.Name, fmt.Sprintf("%q", seen)))
		}
	}
	return warnings
}

// without returns the columns that are not among some names.
func without(columns []abi.Field, names []string) []abi.Field {
	return slices.DeleteFunc(slices.Clone(columns), func(f abi.Field) bool {
		at, err := convert.FindName(names, f.Name)
		return at >= 0 || err != nil
	})
}

// columnNames returns the names of a file's columns. It does not open a file whose partition has all that are wanted.
func (d *directories) columnNames(file storage.File, wanted []abi.Field, sample int64) (names []string, _ error) {
	whole, _, err := d.piece(file)
	if err != nil {
		return nil, err
	}
	for _, value := range PartitionOf(d.in, whole.Name) {
		names = append(names, value.Column)
	}
	if len(without(wanted, names)) == 0 {
		return names, nil
	}
	if own := d.last.schema; own != nil && len(own.Columns) > 0 {
		// A tuple that is spread over columns is there too.
		spread := without(wanted, convert.Names(ownColumns(wanted, own)))
		return slices.Concat(convert.Names(own.Columns), convert.Names(spread), names), nil
	}
	columns, err := readSchema(d.ctx, d.in, &whole, sample)
	return append(convert.Names(columns), names...), err
}
