package mr

import (
	"slices"
	"strconv"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/hostcall"
)

// stage is a node of the plan, without its Go types.
type stage struct {
	name       string
	pairType            // of its output
	shuffled   pairType // of what its mappers emit, if it has a shuffle
	sources    []source
	shuffle    *abi.Shuffle
	broadcasts []*stage
	repeat     *abi.Repeat

	runMap                func(source int)
	runCombine, runReduce func()
}

type source struct {
	origin
	identity bool
}

func (s *stage) use(broadcasts []Result) {
	for _, b := range broadcasts {
		s.broadcasts = append(s.broadcasts, b.result())
	}
}

// declareOrder reads the key's tags.
func (s *stage) declareOrder() {
	fields := s.key.Fields()
	descending := make([]bool, len(fields))
	for i, f := range fields {
		descending[i] = f.Desc
		if f.Group {
			s.shuffle.Group = (i + 1) % len(fields)
		}
		checkUntagged(f)
	}
	if slices.Contains(descending, true) {
		if s.shuffle.Descending != nil {
			fail("use Descending or desc tags, not both")
		}
		s.shuffle.Descending = descending
	}
}

func checkUntagged(t *codec.Type) {
	for _, f := range t.Fields() {
		if f.Desc || f.Group {
			fail("field " + f.Name + ": desc and group apply only to a key's own fields, not to nested ones")
		}
		checkUntagged(f)
	}
}

// Run ends main: it describes the job to the host, or runs one of its tasks. The records of last are
// the job's output.
func Run(last Result, options ...Option) {
	inst := current()
	var p plan
	output := last.result()
	p.add(output)
	p.nameStages()
	for _, named := range inst.outputs {
		named.types.bindRows(p.rowInputs())
	}
	if inst.task.Role == abi.RoleDescribe {
		m := &inst.manifest
		p.describe(m)
		m.Output = (&outputSpec{types: output.pairType, options: options}).describe()
		for _, named := range inst.outputs {
			m.Named = append(m.Named, named.describe())
		}
		m.Requires, m.HidesTask = requirements(m), true
		hostcall.Report(&abi.Report{Manifest: m, Done: true})
		return
	}
	hostcall.Start()
	inst.start()
	switch s := p.stages[inst.task.Stage]; inst.task.Role {
	case abi.RoleMap:
		s.runMap(inst.task.Source)
	case abi.RoleCombine:
		s.runCombine()
	case abi.RoleReduce:
		s.runReduce()
	default:
		fail("unknown step " + string(inst.task.Role))
	}
	inst.finish()
}

// plan is all that the last stage depends on.
type plan struct {
	stages   []*stage // each after those that it reads
	inputs   []*abi.Input
	visiting []*stage
}

func (p *plan) add(s *stage) {
	if slices.Contains(p.stages, s) {
		return
	}
	if slices.Contains(p.visiting, s) {
		fail("a stage cannot use its own output, or that of a later stage")
	}
	p.visiting = append(p.visiting, s)
	for _, src := range s.sources {
		switch {
		case src.join != nil:
			p.add(src.join.left)
			p.add(src.join.right)
		case src.stage != nil:
			p.add(src.stage)
		default:
			p.addInput(src.input)
		}
	}
	for _, b := range s.broadcasts {
		p.add(b)
	}
	p.stages = append(p.stages, s)
}

func (p *plan) nameStages() {
	for i, s := range p.stages {
		if s.name == "" {
			s.name = "stage" + strconv.Itoa(i+1)
		}
	}
}

func (p *plan) addInput(in *abi.Input) {
	for _, other := range p.inputs {
		if other != in && other.Name == in.Name {
			fail(`two inputs are called "` + in.Name + `"; tell them apart with Named, or use one twice`)
		}
	}
	p.inputs = appendMissing(p.inputs, in)
}

// rowInputs returns the names of the inputs that read Rows.
func (p *plan) rowInputs() (names []*string) {
	for _, in := range p.inputs {
		if in.ReadsRows() {
			names = append(names, &in.Name)
		}
	}
	return names
}

func appendMissing[T comparable](set []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}
