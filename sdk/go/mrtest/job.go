package mrtest

import (
	"maps"
	"slices"

	"wasmr/abi"
)

// job is a plugin with its manifest and its data.
type job struct {
	settings
	main     func()
	manifest *abi.Manifest
	values   map[string]abi.Value  // of the parameters
	inputs   map[string][][]record // splits
	files    map[string][]byte

	// These belong to one run.
	combine bool
	outputs map[string][]Output
	result  *Result
}

func describe(main func(), s settings) *job {
	j := &job{settings: s, main: main, inputs: map[string][][]record{}, files: map[string][]byte{}}
	ask := func() {
		g := &guest{task: abi.Task{Step: abi.StepDescribe, Params: j.values}}
		g.run(main)
		j.manifest = g.manifest
	}
	ask()
	if j.bindParams(); len(j.values) > 0 {
		ask()
	}
	j.bindData()
	return j
}

func (j *job) bindParams() {
	j.values = map[string]abi.Value{}
	unused := maps.Clone(j.params)
	for _, p := range j.manifest.Params {
		if text, ok := j.params[p.Name]; ok {
			j.values[p.Name] = appendCell(nil, abi.Field{Name: p.Name, Type: p.Type}, text, "parameter")
		} else if p.Default == nil {
			failf("the parameter %s is required", p.Name)
		}
		delete(unused, p.Name)
	}
	for name := range unused {
		failf("the job has no parameter %s", name)
	}
}

func (j *job) bindData() {
	inputs := slices.DeleteFunc(slices.Clone(j.manifest.Inputs), func(in abi.Input) bool { return in.Format == abi.FormatRange })
	given := map[string]*Data{}
	for _, d := range j.data {
		name := d.name
		if name == "" && len(inputs) == 1 {
			name = inputs[0].Name
		}
		if d.err != nil {
			failf("%w", d.err)
		}
		if given[name] == nil {
			given[name] = &Data{}
		}
		given[name].files, given[name].records = append(given[name].files, d.files...), append(given[name].records, d.records...)
	}
	take := func(name string) *Data {
		d := given[name]
		if delete(given, name); d == nil {
			failf("nothing was given for %s; name the data with As", name)
		}
		return d
	}
	for _, in := range j.manifest.Inputs {
		d := &Data{}
		if in.Format != abi.FormatRange {
			d = take(in.Name)
		}
		j.inputs[in.Name] = splitsOf(&in, d, j.splits)
	}
	for _, f := range j.manifest.Files {
		for _, part := range take(f.Name).files {
			j.files[f.Name] = append(j.files[f.Name], part.content...)
		}
	}
	for name := range given {
		failf("the job has no input or side file called %q", name)
	}
}

func (j *job) hasCombiner() bool {
	return slices.ContainsFunc(j.manifest.Stages, func(s abi.Stage) bool { return s.Shuffle != nil && s.Shuffle.Combiner })
}

func (j *job) run(combine bool) *Result {
	j.combine, j.outputs = combine, map[string][]Output{}
	j.result = &Result{Named: map[string]Output{}, counters: map[[2]string]int64{}}
	for i, spec := range j.manifest.Stages {
		repeat := spec.Repeat
		if repeat == nil {
			repeat = &abi.Repeat{Max: 1}
		}
		for round := range repeat.Max {
			before := j.result.Counter(repeat.Group, repeat.Counter)
			j.outputs[spec.Name] = newStage(j, i, round).run()
			if repeat.Counter != "" && j.result.Counter(repeat.Group, repeat.Counter) == before {
				break
			}
		}
		j.result.Parts = j.outputs[spec.Name]
	}
	for _, part := range j.result.Parts {
		j.result.pairs = append(j.result.pairs, part.pairs...)
	}
	return j.result
}
