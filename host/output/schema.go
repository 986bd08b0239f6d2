package output

import (
	"cmp"
	"path"
	"strings"

	"wasmr/abi"
	"wasmr/host/format/meta"
	"wasmr/host/format/table"
)

// Schemas returns the schemas to publish beside the named files, by the name of each one's own file.
// The output's own directory has one even when there is no part in it.
func (s Spec) Schemas(names []string) (map[string]*meta.Schema, error) {
	dirs := map[string]bool{"": true}
	for _, name := range names {
		dir, _ := path.Split(name)
		dirs[s.schemaDir(strings.TrimSuffix(dir, "/"))] = true
	}
	delete(dirs, RejectsDir)
	schemas := map[string]*meta.Schema{}
	for dir := range dirs {
		schema, err := s.schemaOf(s.outputOf(dir))
		if err != nil {
			return nil, err
		}
		if schema != nil {
			schemas[path.Join(dir, meta.FileName)] = schema
		}
	}
	return schemas, nil
}

// schemaDir returns the directory whose schema covers dir: the one above its partition directories.
func (s Spec) schemaDir(dir string) string {
	for range s.outputOf(dir).PartitionBy {
		parent, name := path.Split(dir)
		if strings.Contains(name, "=") {
			dir = strings.TrimSuffix(parent, "/")
		}
	}
	return dir
}

// schemaOf returns nil for an output whose format has no schema file.
func (s Spec) schemaOf(out abi.Output) (*meta.Schema, error) {
	writer, err := findWriter(out)
	if err != nil || !writer.Described {
		return nil, err
	}
	schema := &meta.Schema{Version: meta.Version, Format: out.Format}
	if len(out.PartitionBy) > 0 {
		p, err := newPartitioner(out)
		if err != nil {
			return nil, err
		}
		schema.PartitionBy, out = stored(p.columns), p.rest
	}
	columns := table.New(out, out.Format == abi.FormatCSV).Columns
	switch out.Format {
	case abi.FormatCSV:
		schema.Dialect = &meta.Dialect{Separator: ",", Quote: `"`, Header: true, Guard: meta.GuardApostrophe}
		if s.RawCells {
			schema.Dialect.Guard = ""
		}
	case abi.FormatJSONL:
		if table.MayStandAlone(out.Key, out.Value) || table.MayStandAlone(out.Value, out.Key) {
			columns = nil
		}
	case abi.FormatMsgpack:
		columns = []abi.Field{out.Key, out.Value}
		columns[0].Name = cmp.Or(out.Key.Name, "key")
		columns[1].Name = cmp.Or(out.Value.Name, "value")
	}
	schema.Columns = stored(columns)
	return schema, nil
}

// stored returns fields without the settings that say only how the job's input was read.
func stored(fields []abi.Field) (clean []abi.Field) {
	for _, f := range fields {
		f.Layout, f.Input = "", ""
		f.Fields = stored(f.Fields)
		if f.Type == "" || f.Type == abi.TypeInferred {
			f.Type = abi.TypeAny
		}
		clean = append(clean, f)
	}
	return clean
}
