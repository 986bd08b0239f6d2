package pipe

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/input"
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

// DefaultMemory fits in YARN's usual container of 1 GiB, beside the task's JVM.
const DefaultMemory = 512 << 20

const (
	bufferSize  = 256 << 10
	mergeMemory = 16 << 20
	statusEvery = 10 * time.Second
)

// Step is one step of a job.
type Step struct {
	Step   abi.Step
	Stage  string // may be empty if the job has one
	Source int
	Stderr io.Writer // gets the plugin's log, and its counters in Hadoop's form
}

// runner runs a step as tasks of the engine, over scratch files.
type runner struct {
	Step
	Plan     *plan.Plan
	loaded   *local.Loaded
	ctx      context.Context
	index    int // of the stage
	stage    *abi.Stage
	reducers int
	out      lineWriter
	tasks    int

	memory, batch []byte
}

// Run runs a step from spec.Stdin to spec.Stdout. If the plugin fails, the error is a *report.Failure.
func Run(ctx context.Context, spec local.Spec, step Step) error {
	spec.Slots, spec.Memory = 1, cmp.Or(spec.Memory, DefaultMemory)
	loaded, err := local.Load(ctx, spec)
	if err != nil {
		return err
	}
	defer loaded.Close()
	bound, err := spec.Bind(loaded.Manifest)
	if err != nil {
		return &usage.Error{Err: err}
	}
	r := &runner{Step: step, loaded: loaded, ctx: ctx, out: lineWriter{Writer: bufio.NewWriterSize(spec.Stdout, bufferSize)}}
	r.Plan, err = loaded.PlanUnlisted(ctx, bound)
	if err != nil {
		return err
	}
	if err := cmp.Or(check(r.Plan), r.findStage()); err != nil {
		return &usage.Error{Err: err}
	}
	r.memory, r.batch = make([]byte, mergeMemory), make([]byte, bufferSize)
	if step.Step == abi.StepMap {
		err = r.mapInput(spec.Stdin)
	} else {
		err = r.eachPartition(newLineReader(spec.Stdin, true))
	}
	if failure, ok := errors.AsType[*task.Failure](err); ok {
		return &report.Failure{Failure: *failure, Stage: r.stage.Name}
	}
	return cmp.Or(err, r.out.Flush())
}

func (r *runner) findStage() error {
	stages := r.Plan.Manifest.Stages
	var names []string
	for _, stage := range stages {
		names = append(names, stage.Name)
	}
	if r.Stage != "" || len(stages) > 1 {
		r.index = slices.Index(names, r.Stage)
		if r.index < 0 {
			return fmt.Errorf("give --stage with one of the plugin's stages: %s", strings.Join(names, ", "))
		}
	}
	r.stage = &stages[r.index]
	r.reducers = reducers(r.stage.Shuffle, r.Plan.Reducers)
	switch {
	case r.Source >= len(r.stage.Sources):
		return fmt.Errorf("stage %s has only the sources 0 to %d", r.stage.Name, len(r.stage.Sources)-1)
	case r.reducers > 0:
		r.out.order = order.Of(r.stage.Shuffle)
	case r.Step.Step != abi.StepMap:
		return fmt.Errorf("stage %s is map-only, so it has no %s step", r.stage.Name, r.Step.Step)
	}
	return nil
}

// taskNumber is the split or partition that Hadoop has given this process, or 0.
func taskNumber() int {
	n, _ := strconv.Atoi(os.Getenv("mapreduce_task_partition"))
	return n
}

func (r *runner) newSpec(kind task.Kind) *task.Spec {
	r.tasks++
	spec := r.Plan.TaskSpec(r.index, kind)
	spec.Reducers, spec.SpillCodec = r.reducers, "s2"
	spec.Final = r.index == r.Plan.Last() && (kind == task.Reduce || r.reducers == 0)
	spec.ScratchDir = filepath.Join(r.loaded.Dir(), fmt.Sprint("task-", r.tasks))
	spec.OutputDir = spec.ScratchDir + "-output"
	return spec
}

// newMap returns a map of one file. With change, the file holds pairs, and change is given a copy of
// the stage in which the source reads them.
func (r *runner) newMap(file storage.File, source int, change func(*abi.Stage)) *task.Spec {
	spec := r.newSpec(task.Map)
	manifest := *spec.Manifest
	spec.Manifest = &manifest
	if change != nil {
		const name = "piped pairs" // which no plugin can have
		manifest.Inputs, manifest.Stages = []abi.Input{{Name: name, Format: abi.FormatMsgpack}}, slices.Clone(manifest.Stages)
		stage := &manifest.Stages[r.index]
		stage.Sources = slices.Clone(stage.Sources)
		stage.Sources[source].Input, stage.Sources[source].Stage = name, ""
		change(stage)
	}
	name := manifest.Stages[r.index].Sources[source].Input
	in := manifest.Inputs[slices.IndexFunc(manifest.Inputs, func(in abi.Input) bool { return in.Name == name })]
	spec.Splits = []task.Split{{Index: taskNumber(), Source: source, Pieces: []input.Piece{{Name: "stdin", File: file, Length: file.Size, Format: in.Format}}}}
	return spec
}

// save takes the next lines that start with prefix.
func (r *runner) save(lines *lineReader, prefix []byte) (storage.File, error) {
	path := filepath.Join(r.loaded.Dir(), "pairs")
	if err := lines.save(path, prefix); err != nil {
		return storage.File{}, err
	}
	return storage.Stat(r.ctx, path)
}

func (r *runner) mapInput(stdin io.Reader) (err error) {
	var file storage.File
	var change func(*abi.Stage)
	if r.stage.Sources[r.Source].Stage == "" {
		file, err = input.SpoolStdin(r.ctx, stdin, r.loaded.Dir())
	} else {
		file, err = r.save(newLineReader(stdin, false), nil)
		change = func(*abi.Stage) {}
	}
	if err != nil {
		return err
	}
	spec := r.newMap(file, r.Source, change)
	result, err := r.run(spec)
	if err != nil {
		return err
	}
	r.out.place = placeField(r.Source, os.Getenv)
	for partition := range r.reducers {
		r.out.partition = partitionField(partition, r.reducers)
		if err := r.printSorted(segmentsOf(result, partition)); err != nil {
			return err
		}
	}
	return r.printOutput(spec, result)
}

// eachPartition combines or reduces each run of lines that are for one partition.
func (r *runner) eachPartition(lines *lineReader) error {
	if !lines.more() && lines.Err() == nil && r.Step.Step == abi.StepReduce {
		return r.reduce(taskNumber(), nil)
	}
	seen := map[int]bool{}
	for lines.more() {
		partition, place, err := lines.heading()
		if err != nil {
			return err
		}
		if seen[partition] {
			return fmt.Errorf("line %d of the input goes back to partition %d: sort the lines by their bytes, as LC_ALL=C sort does", lines.number, partition)
		}
		seen[partition] = true
		field, _, _ := bytes.Cut(lines.Bytes(), []byte("\t"))
		r.out.partition, r.out.place = bytes.Clone(field), place
		file, err := r.save(lines, append(bytes.Clone(field), '\t'))
		if err != nil {
			return err
		}
		// A map that changes nothing turns the lines into the segments that the engine reads.
		spec := r.newMap(file, 0, func(stage *abi.Stage) {
			one := *stage.Shuffle
			one.Partitioner, one.Boundaries = abi.PartitionHash, nil
			stage.Shuffle, stage.Sources[0].Identity = &one, true
		})
		spec.Reducers, spec.NoCombine = 1, r.Step.Step == abi.StepReduce
		result, err := r.run(spec)
		if err == nil && r.Step.Step == abi.StepReduce {
			err = r.reduce(partition, segmentsOf(result, 0))
		} else if err == nil {
			err = r.printSorted(segmentsOf(result, 0))
		}
		err = cmp.Or(err, os.RemoveAll(spec.ScratchDir))
		if err != nil {
			return err
		}
	}
	return lines.Err()
}

func (r *runner) reduce(partition int, segments []shuffle.Segment) error {
	spec := r.newSpec(task.Reduce)
	spec.Partition, spec.Segments = partition, segments
	result, err := r.run(spec)
	if err != nil {
		return err
	}
	return cmp.Or(r.printOutput(spec, result), os.RemoveAll(spec.ScratchDir), os.RemoveAll(spec.OutputDir))
}

func segmentsOf(result *task.Result, partition int) (segments []shuffle.Segment) {
	for _, run := range result.Runs {
		if segment := run.Segment(partition); segment.Length > 0 {
			segments = append(segments, segment)
		}
	}
	return segments
}

// run runs a task. Hadoop would take its silence for a hang, so it shows a status now and then.
func (r *runner) run(spec *task.Spec) (*task.Result, error) {
	shown := time.Now()
	result, err := r.loaded.RunTask(r.ctx, spec, func(p task.Progress) {
		if time.Since(shown) >= statusEvery {
			shown = time.Now()
			_, _ = fmt.Fprintf(r.Stderr, "reporter:status:%s %.0f%%\n", r.Step.Step, 100*p.Fraction)
		}
	})
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for line := range strings.Lines(result.Log) {
		fmt.Fprintf(&text, "log: %s\n", strings.NewReplacer("\r", " ", "\n", "").Replace(line)) // so that none passes for a counter
	}
	plain := strings.NewReplacer(",", " ", "\n", " ", "\r", " ")
	for _, group := range slices.DeleteFunc(slices.Sorted(maps.Keys(result.Counters)), counter.Builtin) {
		for _, name := range slices.Sorted(maps.Keys(result.Counters[group])) {
			fmt.Fprintf(&text, "reporter:counter:%s,%s,%d\n", plain.Replace(group), plain.Replace(name), result.Counters[group][name])
		}
	}
	_, err = io.WriteString(r.Stderr, text.String())
	return result, err
}
