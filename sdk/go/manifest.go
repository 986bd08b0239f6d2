package mr

import (
	"slices"

	"wasmr/abi"
)

// About says in one line what the job does, for wasmr inspect.
func About(text string) { current().manifest.About = text }

func (p *plan) describe(m *abi.Manifest) {
	for _, in := range p.inputs {
		spec := *in
		if spec.ReadsRows() {
			spec.Columns[0].Input = spec.Name
		}
		m.Inputs = append(m.Inputs, spec)
	}
	for _, s := range p.stages {
		m.Stages = append(m.Stages, s.describe())
	}
}

func (s *stage) describe() abi.Stage {
	spec := abi.Stage{Name: s.name, Shuffle: s.shuffle, Repeat: s.repeat}
	if s.shuffle != nil {
		s.shuffle.Key, s.shuffle.Value = s.shuffled.key.Schema(), s.shuffled.value.Schema()
	}
	for _, src := range s.sources {
		source := abi.Source{Identity: src.identity}
		switch {
		case src.join != nil:
			source.Join = src.join.describe()
		case src.stage != nil:
			source.Stage = src.stage.name
		default:
			source.Input = src.input.Name
		}
		spec.Sources = append(spec.Sources, source)
	}
	for _, b := range s.broadcasts {
		spec.Broadcasts = appendMissing(spec.Broadcasts, b.name)
	}
	return spec
}

// requirements names the additions to the ABI that a manifest uses. Types are always among them, as
// every integer now declares its width and sign.
func requirements(m *abi.Manifest) []string {
	names := []string{abi.RequiresTypes}
	need := func(name string, used bool) {
		if used {
			names = appendMissing(names, name)
		}
	}
	// A Row stays encoded, which a cell batch would not allow.
	readsRows := slices.ContainsFunc(m.Inputs, func(in abi.Input) bool { return in.ReadsRows() })
	for _, in := range m.Inputs {
		need(abi.RequiresCells, in.Columns != nil && !readsRows)
		need(abi.RequiresTables, in.Where != nil || in.Format == abi.FormatPattern || in.Format == abi.FormatAvro)
	}
	for _, out := range append(slices.Clip(m.Named), m.Output) {
		need(abi.RequiresTables, out.PartitionBy != nil || out.Format == abi.FormatAvro)
	}
	for _, s := range m.Stages {
		for _, src := range s.Sources {
			need(abi.RequiresJoins, src.Join != nil)
		}
		if s.Shuffle != nil {
			need(abi.RequiresFolds, s.Shuffle.Fold != nil || s.Shuffle.Top != nil)
		}
	}
	return names
}
