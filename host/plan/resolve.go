package plan

import (
	"slices"

	"wasmr/abi"
)

// resolve returns a copy of a manifest with all that it left to the host settled.
func resolve(declared *abi.Manifest, inputs []Input) *abi.Manifest {
	m := *declared
	rows := rowColumns{}
	m.Inputs = make([]abi.Input, len(inputs))
	for i, in := range inputs {
		m.Inputs[i] = in.Read
		if in.Read.ReadsRows() && in.Columns != nil {
			m.Inputs[i].Columns = in.Columns
			rows[in.Read.Name] = in.Columns
		}
	}
	m.Output = rows.output(m.Output)
	m.Named = slices.Clone(m.Named)
	for i := range m.Named {
		m.Named[i] = rows.output(m.Named[i])
	}
	m.Stages = slices.Clone(m.Stages)
	for i := range m.Stages {
		if s := m.Stages[i].Shuffle; s != nil {
			m.Stages[i].Shuffle = resolveShuffle(*s, rows)
		}
		m.Stages[i].Sources = slices.Clone(m.Stages[i].Sources)
		for j, source := range m.Stages[i].Sources {
			if source.Join != nil {
				join := *source.Join
				join.Key = rows.field(join.Key)
				m.Stages[i].Sources[j].Join = &join
			}
		}
	}
	return &m
}

func resolveShuffle(s abi.Shuffle, rows rowColumns) *abi.Shuffle {
	s.Key, s.Value = rows.field(s.Key), rows.field(s.Value)
	if s.Top != nil && s.Top.Overall {
		s.Reducers = 1
	}
	// A shuffle that does nothing but sort is there for its order, which must then hold across parts.
	onlySorts := len(s.Fold) == 0 && s.Top == nil && !s.Reducer && !s.Unordered
	if s.Partitioner == "" && onlySorts {
		s.Partitioner = abi.PartitionRange
	}
	return &s
}

// rowColumns has the columns of each input that reads rows.
type rowColumns map[string][]abi.Field

func (r rowColumns) output(out abi.Output) abi.Output {
	out.Key, out.Value = r.field(out.Key), r.field(out.Value)
	return out
}

// field replaces each row within f by the tuple of its input's columns.
func (r rowColumns) field(f abi.Field) abi.Field {
	if f.Type == abi.TypeRow {
		if columns, known := r[f.Input]; known {
			f.Type, f.Input, f.Fields = abi.TypeTuple, "", columns
		}
		return f
	}
	f.Fields = slices.Clone(f.Fields)
	for i := range f.Fields {
		f.Fields[i] = r.field(f.Fields[i])
	}
	return f
}
