package plan

import (
	"slices"

	"wasmr/abi"
	"wasmr/host/shuffle/join"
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
			j, larger := source.Join, Left
			if estimates[j.Steps[Right]] > estimates[j.Steps[Left]] {
				larger = Right
			}
			first, second := j.Steps[larger.Other()], j.Steps[larger]
			if len(p.Steps[second].Readers) > 1 || p.Stage(second).Repeat != nil || p.waitsFor(first, second) {
				continue
			}
			p.Steps[second].After = append(p.Steps[second].After, first)
			p.Steps[second].Feeds = &JoinSide{Join: *j, Side: larger}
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

// Sizes of a join's sides, as records. Like every choice that shows in the order of an output, they
// take no account of memory: a table that does not fit spills.
const (
	maxBroadcast  = 48 * mib
	maxFilterSide = 256 * mib
	joinPartition = 32 * mib // of the smaller side
	maxJoinParts  = 4096
)

// JoinMethod is the way that a join runs.
type JoinMethod struct {
	Exchange   Exchange // Broadcast or Hashed
	Small      Side     // the side that is broadcast, or that decided the count of partitions
	Partitions int      // if it is Hashed
}

// JoinMethod chooses how a join runs, given the measured size of one side that is taken to be the smaller.
func (t *Tuning) JoinMethod(j *Join, small Side, bytes int64) JoinMethod {
	limit, partition := int64(maxBroadcast), int64(joinPartition)
	if t.SplitSize > 0 {
		limit, partition = min(limit, 2*min(t.SplitSize, limit)), min(partition, t.SplitSize)
	}
	// A remainder would be one task that streams all of the large side.
	if bytes <= limit && !j.NeedsRemainder(small) {
		return JoinMethod{Exchange: Broadcast, Small: small}
	}
	return JoinMethod{Exchange: Hashed, Small: small, Partitions: int(min(max(ceilDiv(bytes, partition), evenSplits), maxJoinParts))}
}

// NeedsRemainder reports whether some of the join's records are known only once all of the other
// side has been matched against build.
func (j *Join) NeedsRemainder(build Side) bool { return join.NeedsRemainder(j.Kind, build == Left) }

// Filters reports whether a side's records should be dropped, as they are made, if the other side
// has no such key.
func (s *JoinSide) Filters(otherBytes int64) bool {
	return otherBytes <= maxFilterSide && join.MayFilter(s.Join.Kind, s.Side == Left)
}
