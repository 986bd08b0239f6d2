// Package meta defines the file that describes a directory of parts, so that wasmr never has to guess
// at its own output.
//
// The file covers the parts in its directory, and those in the partition directories below it, whose
// names have the form column=value. Output version 1 has no such file. Nor have text and
// SequenceFiles, so that `cat DIR/*` gives only records.
package meta

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// FileName starts with an underscore, so that Hadoop, Spark and Arrow pass over it.
// It has no suffix, so that no glob for data files matches it.
const FileName = "_SCHEMA"

// Version is that of the output that this wasmr writes.
const Version = 2

// Schema is what the file holds, as JSON. Readers ignore members that they do not know.
type Schema struct {
	Version int      `json:"wasmr_output"`
	Format  string   `json:"format"`
	Dialect *Dialect `json:"dialect,omitempty"` // for CSV

	// Columns are those in the files, in order. MessagePack has the two, key and value, of its pairs.
	// JSON Lines has none if a line may be a map that stood alone.
	Columns []abi.Field `json:"columns,omitempty"`
	// PartitionBy are the columns in directory names, outermost first. Only MessagePack has them in its files too.
	PartitionBy []abi.Field `json:"partition_by,omitempty"`
}

// Dialect says how CSV is spelled. In every dialect, a quote inside quotes is doubled, a line feed ends
// a row, an unquoted empty field is null, and an empty line is a row whose one column is null.
type Dialect struct {
	Separator string `json:"separator"`
	Quote     string `json:"quote"`
	Header    bool   `json:"header"`
	Guard     string `json:"guard,omitempty"` // how cells that a spreadsheet could run are marked; empty if they are not
}

// GuardApostrophe is the rule in host/format/csv/write_guard.go.
const GuardApostrophe = "apostrophe"

// ErrForeign is for a file of that name that wasmr did not write. Readers ignore such a file.
var ErrForeign = errors.New("it was not written by wasmr")

// Parse reads the file. It refuses a later version, and a type that this wasmr does not know.
func Parse(data []byte) (*Schema, error) {
	var mark struct {
		Version int `json:"wasmr_output"`
	}
	err := json.Unmarshal(data, &mark)
	switch {
	case mark.Version > Version:
		return nil, fmt.Errorf("it describes output version %d, and this wasmr reads up to %d; upgrade it", mark.Version, Version)
	case mark.Version == 0 && !strings.Contains(string(data), `"wasmr_output"`):
		return nil, ErrForeign
	}
	var s Schema
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	for _, column := range slices.Concat(s.Columns, s.PartitionBy) {
		err = logical.Check(column)
		if err != nil {
			return nil, fmt.Errorf("it may be from a later wasmr: column %w", err)
		}
	}
	if s.Dialect != nil && s.Dialect.Guard != "" && s.Dialect.Guard != GuardApostrophe {
		return nil, fmt.Errorf("it may be from a later wasmr: there is no guard %q", s.Dialect.Guard)
	}
	return &s, nil
}

// Bytes returns the file.
func (s *Schema) Bytes() []byte {
	data, _ := json.MarshalIndent(s, "", "  ") // nothing in a Schema can fail
	return append(data, '\n')
}

// Covers reports whether the schema describes a file of that base name. Others were put there by someone else.
func (s *Schema) Covers(name string) bool {
	_, suffixes, _ := strings.Cut(name, ".")
	suffix, _, _ := strings.Cut(suffixes, ".")
	return strings.HasPrefix(name, "part-") && (suffix == s.Format || s.Format == abi.FormatMsgpack)
}

// Merge returns the schema of a table that holds both s's files and added's, or says why none can.
// They may differ only in which values are optional.
func (s *Schema) Merge(added *Schema) (*Schema, error) {
	switch {
	case s.Format != added.Format:
		return nil, fmt.Errorf("the table is %s, and this job writes %s", s.Format, added.Format)
	case s.Dialect != nil && added.Dialect != nil && *s.Dialect != *added.Dialect:
		return nil, errors.New("the table and this job differ in their CSV dialect; give --raw-cells to both or to neither")
	}
	merged := *added
	var fit bool
	merged.PartitionBy, fit = mergeFields(s.PartitionBy, added.PartitionBy)
	if !fit {
		return nil, fmt.Errorf("the table is partitioned by (%s), and this job by (%s)", describe(s.PartitionBy), describe(added.PartitionBy))
	}
	merged.Columns, fit = mergeFields(s.Columns, added.Columns)
	if !fit {
		return nil, fmt.Errorf("the table has the columns (%s), and this job writes (%s)", describe(s.Columns), describe(added.Columns))
	}
	return &merged, nil
}

func mergeFields(old, added []abi.Field) (merged []abi.Field, fit bool) {
	if len(old) != len(added) {
		return nil, false
	}
	for i, f := range added {
		f.Optional = f.Optional || old[i].Optional
		f.Fields, fit = mergeFields(old[i].Fields, f.Fields)
		if !fit || f.Name != old[i].Name || outerName(f) != outerName(old[i]) {
			return nil, false
		}
		merged = append(merged, f)
	}
	return merged, true
}

func outerName(f abi.Field) string {
	f.Fields = nil
	return logical.Name(f)
}

func describe(columns []abi.Field) string {
	var texts []string
	for _, column := range columns {
		texts = append(texts, column.Name+" "+logical.Name(column))
	}
	return strings.Join(texts, ", ")
}
