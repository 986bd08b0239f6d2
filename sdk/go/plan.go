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
	key, value *codec.Type // of its output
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
	if inst.task.Step == abi.StepDescribe {
		m := &inst.manifest
		p.describe(m)
		m.Output = describeOutput("", output.key, output.value, options)
		hostcall.Report(&abi.Report{Manifest: m, Done: true})
		return
	}
	hostcall.Start()
	inst.start()
	switch s := p.stages[inst.task.Stage]; inst.task.Step {
	case abi.StepMap:
		s.runMap(inst.task.Source)
	case abi.StepCombine:
		s.runCombine()
	case abi.StepReduce:
		s.runReduce()
	default:
		fail("unknown step " + string(inst.task.Step))
	}
	inst.finish()
}

// plan lists stages, each after those that it reads.
type plan struct{ stages, visiting []*stage }

func (p *plan) add(s *stage) {
	if slices.Contains(p.stages, s) {
		return
	}
	if slices.Contains(p.visiting, s) {
		fail("a stage cannot use its own output, or that of a later stage")
	}
	p.visiting = append(p.visiting, s)
	for _, src := range s.sources {
		if src.stage != nil {
			p.add(src.stage)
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

func (p *plan) describe(m *abi.Manifest) {
	var inputs []*abi.Input
	for _, s := range p.stages {
		spec := abi.Stage{Name: s.name, Shuffle: s.shuffle, Repeat: s.repeat}
		for _, src := range s.sources {
			if src.stage != nil {
				spec.Sources = append(spec.Sources, abi.Source{Stage: src.stage.name, Identity: src.identity})
				continue
			}
			spec.Sources = append(spec.Sources, abi.Source{Input: src.input.Name, Identity: src.identity})
			if slices.Contains(inputs, src.input) {
				continue
			}
			for _, other := range inputs {
				if other.Name == src.input.Name {
					fail(`two inputs are called "` + other.Name + `"; tell them apart with Named, or use one twice`)
				}
			}
			inputs, m.Inputs = append(inputs, src.input), append(m.Inputs, *src.input)
		}
		for _, b := range s.broadcasts {
			if !slices.Contains(spec.Broadcasts, b.name) {
				spec.Broadcasts = append(spec.Broadcasts, b.name)
			}
		}
		m.Stages = append(m.Stages, spec)
	}
}

// About says in one line what the job does, for wasmr inspect.
func About(text string) { current().manifest.About = text }

func typeOf[T any]() *codec.Type {
	t, err := codec.For[T]()
	if err != nil {
		fail(err.Error())
	}
	return t
}
