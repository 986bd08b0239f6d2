package pipe

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"

	"wasmr/abi"
	"wasmr/host/format/infer"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/segment"
	"wasmr/host/task"
)

// store keeps records as the engine keeps those of a stage.
type store struct{ shuffle.Writer }

func (r *runner) newStore() *store { return &store{shuffle.NewStoredWriter(r.shuffleConfig())} }

func (s *store) addPair(pair []byte) error {
	if len(pair) == 0 || pair[0] != abi.PairByte {
		return errors.New("the input has lines for another step")
	}
	return s.Collect(pair[1:])
}

func (s *store) finish() ([]shuffle.Segment, error) {
	written, err := s.Finish()
	return segmentsOf(written.Runs...), err
}

// segmentsOf returns those that are not empty.
func segmentsOf(runs ...shuffle.Run) (segments []shuffle.Segment) {
	for _, run := range runs {
		for i := range run.Segments {
			segments = append(segments, shuffle.PartitionOf([]shuffle.Run{run}, i)...)
		}
	}
	return segments
}

// runLast runs the task that gives the stage's own records, and prints them: as the job's output, or
// else as stored lines.
func (r *runner) runLast(spec *task.Spec) error {
	isOutput := r.index == r.plan.Last()
	spec.Observe = isOutput && infer.Needed(spec.Output.Main)
	spec.Final = isOutput && !spec.Observe
	result, err := r.run(spec)
	if err != nil {
		return err
	}
	var records []shuffle.Segment
	if result.Records != nil {
		records = segmentsOf(*result.Records)
	}
	switch {
	case spec.Final:
		return r.printFiles(spec, result)
	case spec.Observe:
		return r.export(records, cmp.Or(result.Shapes, &task.Shapes{}))
	}
	return r.printStored(records)
}

// export prints records in the types that they show among themselves, since it cannot see other tasks'.
func (r *runner) export(records []shuffle.Segment, shapes *task.Shapes) (err error) {
	spec := r.newSpec(task.Export)
	spec.Splits = []task.Split{{Segments: records}}
	spec.Final, spec.Shapes, spec.Declared = true, shapes, new(spec.Output.Main)
	spec.Output.Main, err = infer.Output(*spec.Declared, &shapes.Key, &shapes.Value)
	if err != nil {
		return err
	}
	result, err := r.run(spec)
	if err != nil {
		return err
	}
	return r.printFiles(spec, result)
}

func (r *runner) printFiles(spec *task.Spec, result *task.Result) error {
	for _, file := range result.Files {
		part, err := os.Open(filepath.Join(spec.OutputDir, file.Staged()))
		if err != nil {
			return err
		}
		_, err = io.Copy(r.out, part)
		err = errors.Join(err, part.Close())
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) printStored(records []shuffle.Segment) error {
	blocks := segment.NewSequence(records)
	defer blocks.Close()
	for {
		block, _, err := blocks.Next()
		for len(block) > 0 && err == nil {
			end := abi.Skip(block, 0)
			err = r.out.stored(r.index, block[:end])
			block = block[end:]
		}
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
