package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/csv"
	"wasmr/host/format/filter"
	"wasmr/host/format/meta"
	"wasmr/host/format/text"
	"wasmr/internal/storage"
)

// hiveNull is the value of a partition whose column is null.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// parsePartition reads a directory's name of the form column=value.
func parsePartition(name string) (_ format.PartitionValue, ok bool) {
	column, value, ok := strings.Cut(name, "=")
	return format.PartitionValue{Column: unescapeHive(column), Text: unescapeHive(value), Null: value == hiveNull}, ok && column != ""
}

// unescapeHive turns each %XX into its byte. Unlike in a URL, any other % stands for itself.
func unescapeHive(escaped string) string {
	var plain []byte
	for i := 0; i < len(escaped); i++ {
		c := escaped[i]
		if c == '%' && i+2 < len(escaped) {
			if code, err := strconv.ParseUint(escaped[i+1:i+3], 16, 8); err == nil {
				c = byte(code)
				i += 2
			}
		}
		plain = append(plain, c)
	}
	return string(plain)
}

// partitionStart returns the index in a file's path of the partition directories just above it, or of
// its own name if there are none.
func partitionStart(file string) int {
	start := strings.LastIndexByte(file, '/') + 1
	for start > 0 {
		above := strings.LastIndexByte(file[:start-1], '/') + 1
		if strings.IndexByte(file[above:start], '=') < 1 {
			break
		}
		start = above
	}
	return start
}

// PartitionOf returns the values that a file's directories give: all of those just above it, and of
// those further up, the ones for columns that the input names. Of two for one column, the inner counts.
// An input that has no columns gets only those that it tests.
func PartitionOf(in abi.Input, file string) (values []format.PartitionValue) {
	dir, _ := path.Split(file)
	if !hasColumns(in) && len(in.Where) == 0 || !strings.Contains(dir, "=") {
		return nil
	}
	columns := convert.Names(filter.Columns(in))
	start, at := partitionStart(file), 0
	for name := range strings.SplitSeq(dir, "/") {
		value, isPartition := parsePartition(name)
		isNamed := func(column string) bool { return convert.FoldName(column) == convert.FoldName(value.Column) }
		if isPartition && (at >= start && hasColumns(in) || slices.ContainsFunc(columns, isNamed)) {
			values = slices.DeleteFunc(values, func(outer format.PartitionValue) bool { return outer.Column == value.Column })
			values = append(values, value)
		}
		at += len(name) + 1
	}
	return values
}

// directories finds what the place of a file says about it: its partition, and whether wasmr wrote it.
type directories struct {
	ctx     context.Context
	in      abi.Input
	opts    PlanOptions
	schemas map[string]*meta.Schema // by directory; nil where there is none

	// Files come directory by directory, so only the last is kept.
	last struct {
		dir      string
		schema   *meta.Schema
		context  *Context
		mayMatch bool
	}
	known bool
}

func newDirectories(ctx context.Context, in abi.Input, opts PlanOptions) *directories {
	if in.ReadsRows() {
		in.Columns = nil
	}
	return &directories{ctx: ctx, in: in, opts: opts, schemas: map[string]*meta.Schema{}}
}

// piece returns a whole file as a piece, and whether its partition can meet the input's conditions.
func (d *directories) piece(file storage.File) (whole Piece, mayMatch bool, err error) {
	name := NameOf(file)
	schema, err := d.schemaOf(name)
	if err != nil {
		return whole, false, err
	}
	dir, _ := path.Split(name)
	if !d.known || d.last.dir != dir || d.last.schema != schema {
		d.last.dir, d.last.schema = dir, schema
		d.last.context, d.last.mayMatch, err = d.context(name, schema)
		d.known = err == nil
	}
	whole = Piece{Name: name, File: file, Length: file.Size, Format: d.in.Format, Context: d.last.context}
	if schema != nil {
		whole.Format = schema.Format
	}
	whole.Codec = codecOf(whole.Format, name)
	return whole, d.last.mayMatch, err
}

func (d *directories) context(file string, schema *meta.Schema) (_ *Context, mayMatch bool, err error) {
	c := &Context{Encoding: d.opts.Reading.Encoding, Dialect: d.opts.Reading.dialect(), Partition: PartitionOf(d.in, file)}
	switch {
	case schema != nil:
		c.Encoding, c.Dialect = "", d.ownDialect(schema)
	case d.opts.Inferred:
		c.Dialect.Inferred = true
	case len(c.Partition) == 0 && d.opts.Reading == Options{Format: d.opts.Reading.Format}:
		return nil, true, nil
	}
	mayMatch, err = format.MayMatch(d.in, c.Partition)
	return c, mayMatch, err
}

func hasColumns(in abi.Input) bool { return findsByName(in) || isTable(in) }

func (d *directories) ownDialect(schema *meta.Schema) format.Dialect {
	dialect := format.Dialect{Own: true, Guarded: schema.Dialect != nil && schema.Dialect.Guard != ""}
	if schema.Format != abi.FormatCSV && schema.Format != abi.FormatJSONL {
		return dialect
	}
	names := convert.Names(schema.Columns)
	for _, declared := range ownColumns(filter.Columns(d.in), schema) {
		at, _ := convert.FindName(names, declared.Name) // the reader reports a name that is there twice
		if at >= 0 && text.NeedsStoredType(schema.Columns[at], declared) {
			dialect.Columns = append(dialect.Columns, schema.Columns[at])
		}
	}
	return dialect
}

// ownColumns returns the columns of a file of wasmr's that hold the declared ones.
func ownColumns(declared []abi.Field, schema *meta.Schema) []abi.Field {
	g := csv.NewGatherer(declared, convert.Names(schema.Columns))
	if g == nil || schema.Format != abi.FormatCSV {
		return declared
	}
	return g.Columns
}

// schemaOf returns the metadata of a part that wasmr wrote, if the input can be read in its format.
func (d *directories) schemaOf(file string) (*meta.Schema, error) {
	dir, name := path.Split(file)
	isPart := strings.HasPrefix(name, "part-") && (strings.Contains(name, "-m-") || strings.Contains(name, "-r-"))
	if !isPart || !hasColumns(d.in) && shape(d.in) != "pairs" || d.in.Format == abi.FormatPattern || storage.IsHTTP(file) {
		return nil, nil
	}
	// The table's root comes first, so that its partitions cost no requests.
	for end := partitionStart(file); ; end += strings.IndexByte(file[end:], '/') + 1 {
		schema, err := d.readSchema(file[:end])
		switch {
		case err != nil:
			return nil, err
		case schema != nil && schema.Covers(name):
			return d.ifReadable(schema), nil
		case end == len(dir):
			return nil, nil
		}
	}
}

// ifReadable returns nil for a schema in whose format the user does not want the file, or the plugin cannot take it.
func (d *directories) ifReadable(schema *meta.Schema) *meta.Schema {
	in := d.in
	in.Format = schema.Format
	isByPosition := isTable(d.in) && !findsByName(d.in)
	if in.Format != d.in.Format && (d.opts.Reading.Format != "" || isByPosition || !canReplace(in, d.in)) {
		return nil
	}
	return schema
}

func (d *directories) readSchema(dir string) (*meta.Schema, error) {
	schema, known := d.schemas[dir]
	if known {
		return schema, nil
	}
	data, err := storage.ReadFile(d.ctx, dir+meta.FileName)
	// A store denies a missing file to one who may not list it.
	isAbsent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && storage.IsRemote(dir)
	if err != nil && !isAbsent {
		return nil, storageError(err)
	}
	if !isAbsent {
		schema, err = meta.Parse(data)
		if err != nil && !errors.Is(err, meta.ErrForeign) {
			return nil, fmt.Errorf("%s%s: %w", dir, meta.FileName, err)
		}
	}
	d.schemas[dir] = schema
	return schema, nil
}

// Prune returns the files whose partitions can meet an input's conditions. It opens none, and may
// write over the slice that it is given.
func Prune(in abi.Input, files []storage.File) ([]storage.File, error) {
	if len(in.Where) == 0 {
		return files, nil
	}
	if in.ReadsRows() {
		in.Columns = nil
	}
	kept, lastDir, mayMatch := files[:0], "", true
	for _, file := range files {
		name := NameOf(file)
		if dir, _ := path.Split(name); dir != lastDir {
			var err error
			lastDir = dir
			mayMatch, err = format.MayMatch(in, PartitionOf(in, name))
			if err != nil {
				return nil, blame(name, err)
			}
		}
		if mayMatch {
			kept = append(kept, file)
		}
	}
	return kept, nil
}
