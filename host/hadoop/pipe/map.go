package pipe

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/sorting"
	"wasmr/host/task"
)

func (r *runner) mapInput(stdin io.Reader) error {
	r.out.place = placeField(r.Source, os.Getenv)
	split := r.newSplit(taskNumber())
	switch r.source.Kind {
	case plan.FromJoin:
		return r.partitionSides(newLineReader(stdin, false))
	case plan.FromStep:
		var err error
		split.Segments, err = r.storeStage(newLineReader(stdin, false))
		if err != nil {
			return err
		}
	case plan.FromInput:
		file, err := input.SpoolStdin(r.ctx, stdin, r.loaded.Dir())
		if err != nil {
			return err
		}
		in := r.plan.Manifest.Inputs[r.source.Index]
		known := &input.Context{Partition: input.PartitionOf(in, os.Getenv(fileVariable))}
		split.Pieces = []input.Piece{{Name: "stdin", File: file, Length: file.Size, Format: in.Format, Context: known}}
	}
	return r.mapSplit(split)
}

func (r *runner) newSplit(index int) task.Split {
	split := task.Split{Index: index, Source: r.Source}
	split.Seed = plan.Seed(r.index, 0, split)
	return split
}

// storeStage reads the stored lines of the stage that the source maps.
func (r *runner) storeStage(lines *lineReader) ([]shuffle.Segment, error) {
	records := r.newStore()
	for ; lines.ok; lines.next() {
		stage, err := lines.index()
		if err == nil && stage != r.source.Index {
			err = r.wrongStage(lines)
		}
		if err == nil {
			err = records.addPair(lines.value)
		}
		if err != nil {
			return nil, err
		}
	}
	segments, err := records.finish()
	return segments, cmp.Or(lines.err, err)
}

func (r *runner) wrongStage(lines *lineReader) error {
	return fmt.Errorf("line %d of the input is from a stage that source %d of stage %s does not read", lines.number, r.Source, r.stage.Name)
}

// mapSplit runs the source's mapper, and prints what it emits.
func (r *runner) mapSplit(split task.Split) error {
	spec := r.newSpec(task.Map)
	spec.Splits = []task.Split{split}
	if r.reducers == 0 {
		return r.runLast(spec)
	}
	result, err := r.run(spec)
	for index := 0; index < r.reducers && err == nil; index++ {
		segments := shuffle.PartitionOf(result.Runs, index)
		field := partitionField(index, r.reducers)
		// Hadoop drops what a reducer with no input prints. One mapper's word is enough to prevent that.
		if result.Shapes != nil || len(segments) == 0 && split.Index == 0 {
			err = r.greet(field, result.Shapes)
		}
		err = cmp.Or(err, r.printSorted(field, segments))
	}
	return err
}

// greet prints a line with no record, which tells a partition of the shapes that were seen, if any were.
func (r *runner) greet(partition []byte, shapes *task.Shapes) error {
	if shapes == nil {
		return r.out.sorted(partition, nil, nil)
	}
	payload, err := msgpack.Marshal(shapes)
	if err != nil {
		return err
	}
	return r.out.sorted(partition, nil, payload)
}

// printSorted merges one partition's segments into lines.
func (r *runner) printSorted(partition []byte, segments []shuffle.Segment) error {
	if len(segments) == 0 {
		return nil
	}
	config := r.shuffleConfig()
	merger, err := sorting.Merge(segments, sorting.MergeConfig{Memory: config.Memory, Dir: config.Dir, Codec: config.Codec, Tick: config.Tick})
	if err != nil {
		return err
	}
	defer merger.Close()
	for ; merger.Key != nil && err == nil; merger.Advance() {
		err = r.out.sorted(partition, merger.Key, merger.Value)
	}
	return cmp.Or(err, merger.Err())
}
