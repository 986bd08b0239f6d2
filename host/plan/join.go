package plan

import (
	"slices"

	"wasmr/abi"
)

// Side is one of a join's two inputs.
type Side int

// The sides.
const (
	Left Side = iota
	Right
)

// Other returns the opposite side.
func (s Side) Other() Side { return 1 - s }

// Join is a source that matches the records of two steps.
type Join struct {
	Kind  abi.JoinKind
	Key   abi.Field
	Steps [2]int // by Side
}

// JoinSide names one side of a join.
type JoinSide struct {
	Join Join
	Side Side
}

// orderJoins has the side of each join that looks larger wait for the other. Once the first side
// has been measured, the second can be filtered by its keys and written in the form that the join needs.
func (p *Plan) orderJoins() {
	estimates := p.estimates()
	for _, step := range p.Steps {
		for _, source := range step.Sources {
			if source.Kind != FromJoin {
				continue
			}
			join, larger := source.Join, Left
			if estimates[join.Steps[Right]] > estimates[join.Steps[Left]] {
				larger = Right
			}
			first, second := join.Steps[larger.Other()], join.Steps[larger]
			if len(p.Steps[second].Readers) > 1 || p.Stage(second).Repeat != nil || p.waitsFor(first, second) {
				continue
			}
			p.Steps[second].After = append(p.Steps[second].After, first)
			p.Steps[second].Feeds = &JoinSide{Join: *join, Side: larger}
		}
	}
}

// estimates returns, for each step, the size of the inputs behind it.
func (p *Plan) estimates() []float64 {
	sizes := make([]float64, len(p.Steps))
	for i, step := range p.Steps {
		for _, source := range step.Sources {
			if source.Kind == FromInput {
				sizes[i] += float64(p.Inputs[source.Index].Bytes)
			}
			for _, earlier := range source.Steps() {
				sizes[i] += sizes[earlier]
			}
		}
	}
	return sizes
}

// waitsFor reports whether a step is the other, or cannot begin until the other has ended.
func (p *Plan) waitsFor(step, other int) bool {
	seen := map[int]bool{}
	var visit func(int) bool
	visit = func(step int) bool {
		if seen[step] {
			return false
		}
		seen[step] = true
		return step == other || slices.ContainsFunc(p.Steps[step].After, visit)
	}
	return visit(step)
}
