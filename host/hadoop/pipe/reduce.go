package pipe

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/segment"
	"wasmr/host/task"
)

// maxSortedRuns is how often the keys of a partition may go back, as they do where the lines of several
// maps are joined end to end.
const maxSortedRuns = 1000

// readSorted turns a partition's lines back into the engine's segments. It also returns the shapes
// that its greetings told of, or nil.
func (r *runner) readSorted(p partition) (segments []shuffle.Segment, shapes *task.Shapes, err error) {
	w, err := segment.Create(filepath.Join(r.newDir(), "sorted"), scratchCodec)
	if err != nil {
		return nil, nil, err
	}
	var last []byte
	runs := 1
	for ; p.more() && err == nil; p.next() {
		if len(p.key) == 0 {
			shapes, err = mergeGreeting(shapes, p.value)
			continue
		}
		if bytes.Compare(p.key, last) < 0 {
			w.EndSegment()
			runs++
		}
		if runs > maxSortedRuns {
			err = p.unsorted("is out of order")
		}
		w.Commit(segment.AppendRecord(w.Pending(), p.key, p.value))
		last = append(last[:0], p.key...)
	}
	w.EndSegment()
	run, closeErr := w.Close()
	return segmentsOf(run), shapes, cmp.Or(err, p.err, closeErr)
}

func mergeGreeting(shapes *task.Shapes, payload []byte) (*task.Shapes, error) {
	if len(payload) == 0 {
		return shapes, nil
	}
	var told task.Shapes
	err := msgpack.Unmarshal(payload, &told)
	told.Merge(shapes)
	return &told, err
}

func (r *runner) reduce(p partition) (err error) {
	spec := r.newSpec(task.Reduce)
	spec.Partition = p.index
	spec.Segments, spec.Shapes, err = r.readSorted(p)
	if err != nil {
		return err
	}
	return r.runLast(spec)
}

// combine sends a partition's records through a map that changes nothing, which runs the combiner.
func (r *runner) combine(p partition) error {
	r.out.place = bytes.Clone(p.place)
	segments, shapes, err := r.readSorted(p)
	if err != nil {
		return err
	}
	if shapes != nil || len(segments) == 0 {
		err = r.greet(p.field, shapes)
	}
	if err != nil || len(segments) == 0 {
		return err
	}
	partials, err := r.storePartials(segments)
	if err != nil {
		return err
	}
	spec := r.newSpec(task.Map)
	spec.Manifest = withIdentityMap(spec.Manifest, r.index)
	spec.Splits = []task.Split{{Index: taskNumber(), Segments: partials}}
	spec.Reducers, spec.Partial = 1, true
	result, err := r.run(spec)
	if err != nil {
		return err
	}
	return r.printSorted(p.field, shuffle.PartitionOf(result.Runs, 0))
}

// storePartials merges sorted segments into stored records, and leaves the stage's folds unfinished.
func (r *runner) storePartials(segments []shuffle.Segment) ([]shuffle.Segment, error) {
	config := r.shuffleConfig()
	config.Partial = true
	groups, err := shuffle.OpenGroups(config, segments, false)
	if err != nil {
		return nil, err
	}
	defer groups.Close()
	records := r.newStore()
	batch := make([]byte, bufferSize)
	for err == nil {
		var n int
		n, _, err = groups.Fill(batch)
		if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
			batch, err = make([]byte, small.Need), nil
		}
		if err == nil {
			err = records.Collect(batch[:n])
		}
	}
	if err != io.EOF {
		return nil, err
	}
	return records.finish()
}

// withIdentityMap returns a manifest in which a stage passes stored records to its combiner, all in one partition.
func withIdentityMap(m *abi.Manifest, index int) *abi.Manifest {
	changed := *m
	changed.Stages = slices.Clone(m.Stages)
	stage := &changed.Stages[index]
	stage.Sources = []abi.Source{{Stage: stage.Name, Identity: true}}
	stage.Shuffle = new(*stage.Shuffle)
	stage.Shuffle.Partitioner, stage.Shuffle.Boundaries = abi.PartitionHash, nil
	return &changed
}
