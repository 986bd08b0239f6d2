package mrtest

import (
	"bytes"
	"cmp"
	"slices"

	"wasmr/abi"
	"wasmr/abi/order"
)

// stage is one round of a stage.
type stage struct {
	job *job
	abi.Stage
	order order.Order
	task  abi.Task // what all its tasks share
	sides [][]byte
}

func newStage(j *job, index, round int) *stage {
	s := &stage{job: j, Stage: j.manifest.Stages[index], task: abi.Task{Stage: index, Round: round, Params: j.values, Memory: j.memory}}
	if s.Shuffle != nil {
		s.order, s.task.Combine = order.Of(s.Shuffle), j.combine && s.Shuffle.Combiner
		if s.task.Reducers = cmp.Or(s.Shuffle.Reducers, j.reducers); s.Shuffle.Boundaries != nil {
			s.task.Reducers = len(s.Shuffle.Boundaries) + 1
		}
	}
	for _, f := range j.manifest.Files {
		s.addSide(f.Name, false, j.files[f.Name])
	}
	for _, name := range s.Broadcasts {
		var all []byte
		for _, part := range j.outputs[name] {
			for _, p := range part.pairs {
				all = append(append(all, p.key...), p.value...)
			}
		}
		s.addSide(name, true, all)
	}
	return s
}

func (s *stage) addSide(name string, broadcast bool, content []byte) {
	s.task.Sides = append(s.task.Sides, abi.Side{Name: name, Broadcast: broadcast, Size: int64(len(content))})
	s.sides = append(s.sides, content)
}

func (s *stage) guest(step abi.Step, index int) *guest {
	g := &guest{task: s.task, stage: s.Name, sides: s.sides, result: s.job.result}
	g.task.Step, g.task.Index = step, index
	g.task.Seed = uint64(s.task.Stage)<<48 | uint64(s.task.Round)<<32 | uint64(step[0])<<24 | uint64(index)
	return g
}

func (s *stage) run() []Output {
	var mapped []Output
	for source := range s.Sources {
		for _, split := range s.splits(source) {
			mapped = append(mapped, Output{s.runMap(source, len(mapped), split)})
		}
	}
	if s.Shuffle == nil {
		return mapped
	}
	parts := make([]Output, s.task.Reducers)
	partition := s.partitioner(mapped)
	for split, out := range mapped {
		pieces := make([][]pair, len(parts))
		for _, p := range out.pairs {
			i := partition(p)
			pieces[i] = append(pieces[i], p)
		}
		for i, piece := range pieces {
			// A combiner may see all of a key's values, some of them, or its own output.
			if s.task.Combine && split%3 != 2 {
				piece = s.runCombiner(piece, split)
			}
			if parts[i].pairs = append(parts[i].pairs, piece...); s.task.Combine && split == 1 {
				parts[i].pairs = s.runCombiner(parts[i].pairs, i)
			}
		}
	}
	for i := range parts {
		parts[i].pairs = s.runReduce(parts[i].pairs, i)
	}
	return parts
}

func (s *stage) splits(source int) [][]record {
	src := s.Sources[source]
	if src.Input != "" {
		return s.job.inputs[src.Input]
	}
	if source == 0 && s.task.Round > 0 {
		src.Stage = s.Name
	}
	var records []record
	for _, part := range s.job.outputs[src.Stage] {
		for _, p := range part.pairs {
			records = append(records, record{bytes: p.tuple(), file: src.Stage, offset: int64(len(records))})
		}
	}
	return divide(records, s.job.splits)
}

func (s *stage) runMap(source, index int, split []record) (pairs []pair) {
	src := s.Sources[source]
	if !src.Identity {
		g := s.guest(abi.StepMap, index)
		g.task.Source, g.records = source, split
		g.run(s.job.main)
		return readPairs(g.emitted, s.Shuffle != nil && s.Shuffle.Partitioner == abi.PartitionGuest)
	}
	holdsPairs := src.Stage != "" || slices.ContainsFunc(s.job.manifest.Inputs, func(in abi.Input) bool {
		return in.Name == src.Input && slices.Contains([]string{abi.FormatKeyValue, abi.FormatSequenceFile, abi.FormatMsgpack}, in.Format)
	})
	for _, r := range split {
		if holdsPairs && r.bytes[0] == abi.PairByte {
			pairs = append(pairs, readPairs(r.bytes[1:], false)...)
		} else {
			pairs = append(pairs, pair{key: r.bytes, value: []byte{abi.NilByte}})
		}
	}
	return pairs
}

// sortKey returns the bytes that order a key, and those of them that name its group.
func sortKey(o order.Order, key []byte) (whole, group []byte) {
	whole, n, _, err := o.Append(nil, key, 0)
	if err != nil {
		failf("%w", err)
	}
	return whole, whole[:n]
}

func (s *stage) groupOf(key []byte) []byte {
	_, group := sortKey(s.order, key)
	return group
}

func (s *stage) partitioner(mapped []Output) func(pair) int {
	n := s.task.Reducers
	switch s.Shuffle.Partitioner {
	case abi.PartitionGuest:
		return func(p pair) int {
			if p.partition < 0 || p.partition >= n {
				failf("%s: the partitioner chose %d for %q, but there are %d partitions", s.Name, p.partition, p.line(), n)
			}
			return p.partition
		}
	case abi.PartitionRange:
		boundaries := s.boundaries(mapped)
		return func(p pair) int {
			i, equal := slices.BinarySearchFunc(boundaries, s.groupOf(p.key), bytes.Compare)
			if equal {
				i++
			}
			return i
		}
	}
	return func(p pair) int { return order.Partition(s.groupOf(p.key), n) }
}

func (s *stage) boundaries(mapped []Output) (boundaries [][]byte) {
	for i, key := range s.Shuffle.Boundaries {
		if boundaries = append(boundaries, s.groupOf(key)); i > 0 && bytes.Compare(boundaries[i-1], boundaries[i]) >= 0 {
			failf("%s: the boundaries are not in the stage's key order", s.Name)
		}
	}
	if boundaries != nil {
		return boundaries
	}
	var groups [][]byte
	for _, out := range mapped {
		for _, p := range out.pairs {
			groups = append(groups, s.groupOf(p.key))
		}
	}
	slices.SortFunc(groups, bytes.Compare)
	groups = slices.CompactFunc(groups, bytes.Equal)
	for i := 1; i < s.task.Reducers && len(groups) > 0; i++ {
		boundaries = append(boundaries, groups[i*len(groups)/s.task.Reducers])
	}
	return boundaries
}

// byKey returns the records of each whole key, in key order and then input order.
func (s *stage) byKey(pairs []pair) [][]pair {
	runs := map[string][]pair{}
	var keys []string
	for _, p := range pairs {
		key, _ := sortKey(s.order, p.key)
		if runs[string(key)] == nil {
			keys = append(keys, string(key))
		}
		runs[string(key)] = append(runs[string(key)], p)
	}
	slices.Sort(keys)
	sorted := make([][]pair, len(keys))
	for i, key := range keys {
		sorted[i] = runs[key]
	}
	return sorted
}

// runGroups runs a reducer or a combiner.
func (s *stage) runGroups(step abi.Step, index int, runs [][]pair) (emitted, groups []pair) {
	g := s.guest(step, index)
	for i, run := range runs {
		mark := byte(abi.NewKey)
		if step == abi.StepCombine || i == 0 || !bytes.Equal(s.groupOf(run[0].key), s.groupOf(runs[i-1][0].key)) {
			mark, g.groups = abi.NewGroup, append(g.groups, run[0])
		}
		for n, p := range run {
			r := record{bytes: slices.Concat([]byte{mark}, p.key, p.value)}
			if n > 0 {
				r.sameKey = slices.Concat([]byte{abi.SameKey}, p.value)
			}
			g.records, mark = append(g.records, r), abi.NewKey
		}
	}
	g.run(s.job.main)
	return readPairs(g.emitted, false), g.groups
}

func (s *stage) runCombiner(pairs []pair, index int) []pair {
	combined, groups := s.runGroups(abi.StepCombine, index, s.byKey(pairs))
	for i, p := range combined {
		cursor, _ := abi.ReadInt(p.key, 0)
		combined[i].key = groups[cursor-1].key
	}
	return combined
}

func (s *stage) runReduce(pairs []pair, index int) []pair {
	runs := s.byKey(pairs)
	for i := 0; i < len(runs) && s.Shuffle.Fold != nil; i++ {
		runs[i] = []pair{foldRun(s.Shuffle.Fold, runs[i])}
	}
	if !s.Shuffle.Reducer {
		return slices.Concat(runs...)
	}
	reduced, _ := s.runGroups(abi.StepReduce, index, runs)
	return reduced
}
