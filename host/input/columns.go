package input

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/meta"
	"wasmr/host/format/text"
	"wasmr/internal/storage"
)

// sampledFiles is the most files of text that columns are inferred from.
const sampledFiles = 32

// Columns returns the columns of an input's files, and then those of their partitions. It reads what
// wasmr's own output and the formats with a schema say, and infers the columns of other text from a
// sample. If they are to be the input's, set PlanOptions.Inferred.
func Columns(ctx context.Context, in abi.Input, files []storage.File, opts PlanOptions) ([]abi.Field, error) {
	in.Columns, in.Where = []abi.Field{{Type: abi.TypeRow}}, nil
	table, err := surveyTable(ctx, in, files, opts)
	if err != nil {
		return nil, err
	}
	var columns []abi.Field
	merge := func(name string, more []abi.Field) (err error) {
		if columns == nil {
			columns = more
		} else if len(more) > 0 {
			columns, err = format.MergeSchemas(columns, more)
		}
		return blame(name, err)
	}
	for _, own := range table.own {
		if err := merge(own.file, own.schema.Columns); err != nil {
			return nil, err
		}
	}
	others, err := otherColumns(ctx, in, table.others)
	if err == nil && len(others) > 0 {
		err = merge(table.others[0].Name, others)
	}
	if err != nil {
		return nil, err
	}
	for _, partition := range table.partitionColumns() {
		// A directory's value outranks a column of that name in the file, which still gives the type.
		if at, _ := convert.FindName(convert.Names(columns), partition.Name); at < 0 {
			columns = append(slices.Clip(columns), partition)
		}
	}
	if len(columns) == 0 {
		return nil, errors.New("the input has no rows to tell its columns by")
	}
	return columns, nil
}

// surveyedTable is what the names of an input's files say.
type surveyedTable struct {
	own        []ownPart
	others     []Piece // the files that wasmr's metadata does not describe
	partitions []format.PartitionValue
}

// ownPart is the first file that some metadata describes.
type ownPart struct {
	file   string
	schema *meta.Schema
}

func surveyTable(ctx context.Context, in abi.Input, files []storage.File, opts PlanOptions) (t surveyedTable, _ error) {
	dirs := newDirectories(ctx, in, opts)
	var last *Context
	for _, file := range files {
		whole, _, err := dirs.piece(file)
		if err != nil {
			return t, blame(NameOf(file), err)
		}
		if whole.Context != last && whole.Context != nil {
			last = whole.Context
			t.partitions = append(t.partitions, last.Partition...)
		}
		switch schema := dirs.last.schema; {
		case schema == nil || len(schema.Columns) == 0:
			t.others = append(t.others, whole)
		case len(t.own) == 0 || t.own[len(t.own)-1].schema != schema:
			t.own = append(t.own, ownPart{whole.Name, schema})
		}
	}
	return t, nil
}

// partitionColumns has the types that wasmr wrote, or else int or date if all values are spelled so, or else string.
func (t *surveyedTable) partitionColumns() (columns []abi.Field) {
	for _, value := range t.partitions {
		columns = text.WidenAll(columns, []abi.Field{{Name: value.Column, Type: partitionType(value), Optional: true}}, abi.TypeString)
	}
	text.Settle(columns, abi.TypeString)
	for _, own := range t.own {
		for _, written := range own.schema.PartitionBy {
			if at := slices.Index(convert.Names(columns), written.Name); at >= 0 {
				columns[at] = written
			}
		}
	}
	return columns
}

func partitionType(value format.PartitionValue) abi.Type {
	n, notInt := strconv.ParseInt(value.Text, 10, 64)
	_, notDate := time.Parse(time.DateOnly, value.Text)
	switch {
	case value.Null:
		return abi.TypeNil
	case notInt == nil && strconv.FormatInt(n, 10) == value.Text:
		return abi.TypeInt
	case notDate == nil:
		return abi.TypeDate
	}
	return abi.TypeString
}

// otherColumns merges the columns of files that have no metadata of wasmr's.
func otherColumns(ctx context.Context, in abi.Input, files []Piece) (columns []abi.Field, err error) {
	if isText(in) {
		files = spread(files, sampledFiles)
	}
	fallback := abi.TypeString
	if in.Format == abi.FormatJSONL {
		fallback = abi.TypeAny
	}
	for some := range slices.Chunk(files, 4*storage.RequestsAtOnce) {
		schemas, err := readSchemas(ctx, in, some)
		for i := 0; i < len(schemas) && err == nil; i++ {
			switch {
			case isText(in):
				columns = text.WidenAll(columns, schemas[i], fallback)
			case columns == nil:
				columns = schemas[i]
			default:
				columns, err = format.MergeSchemas(columns, schemas[i])
				err = blame(some[i].Name, err)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if isText(in) {
		text.Settle(columns, fallback)
	}
	return columns, nil
}

// spread returns up to n of the items, evenly apart, with the first and the last.
func spread[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	chosen := make([]T, n)
	for i := range chosen {
		chosen[i] = items[i*(len(items)-1)/(n-1)]
	}
	return chosen
}

func readSchemas(ctx context.Context, in abi.Input, files []Piece) ([][]abi.Field, error) {
	schemas, indexes := make([][]abi.Field, len(files)), make([]int, len(files))
	for i := range indexes {
		indexes[i] = i
	}
	err := storage.ForEach(ctx, storage.RequestsAtOnce, indexes, func(ctx context.Context, i int) (err error) {
		schemas[i], err = readSchema(ctx, in, &files[i], 0)
		return blame(files[i].Name, err)
	})
	return schemas, err
}

// readSchema infers the columns of text from a sample of the given size, or with 0 of the usual one.
func readSchema(ctx context.Context, in abi.Input, whole *Piece, sample int64) ([]abi.Field, error) {
	in = inputOf(in, whole)
	reader, err := format.FindReader(in.Format)
	if err != nil {
		return nil, err
	}
	if reader.Schema == nil {
		return nil, fmt.Errorf("the format %s has no columns", in.Format)
	}
	s, err := openStream(ctx, in, whole, nil)
	if err != nil {
		return nil, err
	}
	if isText(in) {
		s.Memory = sample
	}
	columns, err := reader.Schema(in, &s.Source)
	return columns, s.close(err)
}
