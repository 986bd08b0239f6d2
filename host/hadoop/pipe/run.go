package pipe

import (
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
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/internal/usage"
)

// DefaultMemory fits in YARN's usual container of 1 GiB, beside the task's JVM.
const DefaultMemory = 512 << 20

const (
	bufferSize  = 256 << 10
	mergeMemory = 16 << 20
	statusEvery = 10 * time.Second
)

// Action is what one process does to its lines.
type Action string

// The actions. For a source that is a join, Map only partitions the two sides, and Join runs the mapper.
const (
	Map     Action = "map"
	Join    Action = "join"
	Combine Action = "combine"
	Reduce  Action = "reduce"
)

// Actions lists them all.
var Actions = []Action{Map, Join, Combine, Reduce}

// Request says which step of a job to run.
type Request struct {
	Action Action
	Stage  string // may be empty if the job has one
	Source int
	Stderr io.Writer // gets the plugin's log, and its counters in Hadoop's form
}

// runner runs a step as tasks of the engine, over scratch files.
type runner struct {
	Request
	plan     *plan.Plan
	loaded   *local.Loaded
	ctx      context.Context
	index    int // of the stage
	stage    *abi.Stage
	source   plan.Source
	reducers int
	out      *lineWriter
	dirs     int    // how many have been made in the work directory
	memory   []byte // for merging
}

// Run runs a step from spec.Stdin to spec.Stdout. If the plugin fails, the error is a *report.Failure.
func Run(ctx context.Context, spec local.Spec, request Request) error {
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
	r := &runner{Request: request, loaded: loaded, ctx: ctx, out: newLineWriter(spec.Stdout), memory: make([]byte, mergeMemory)}
	r.plan, err = loaded.PlanUnlisted(ctx, bound)
	if err != nil {
		return err
	}
	err = cmp.Or(check(r.plan), r.findStage())
	if err != nil {
		return &usage.Error{Err: err}
	}
	err = r.act(spec.Stdin)
	if failure, ok := errors.AsType[*task.Failure](err); ok {
		return &report.Failure{Failure: *failure, Stage: r.stage.Name}
	}
	return cmp.Or(err, r.out.Flush())
}

func (r *runner) act(stdin io.Reader) error {
	if r.Action == Map {
		return r.mapInput(stdin)
	}
	lines := newLineReader(stdin, true)
	take := map[Action]func(partition) error{Join: r.join, Combine: r.combine, Reduce: r.reduce}[r.Action]
	if !lines.ok && lines.err == nil && r.Action != Combine {
		return take(partition{lineReader: lines, index: taskNumber()}) // a finish hook may have something to say
	}
	return lines.eachPartition(func(p partition) error {
		return cmp.Or(take(p), os.RemoveAll(r.workDir()))
	})
}

func (r *runner) findStage() error {
	var names []string
	for _, step := range r.plan.Steps {
		names = append(names, step.Name)
	}
	if r.Stage != "" || len(names) > 1 {
		r.index = slices.Index(names, r.Stage)
	}
	if r.index < 0 {
		return fmt.Errorf("give --stage with one of the plugin's stages: %s", strings.Join(names, ", "))
	}
	r.stage = r.plan.Stage(r.index)
	r.reducers = reducers(r.stage.Shuffle, r.plan.Reducers)
	sources := r.plan.Steps[r.index].Sources
	if r.Source >= len(sources) {
		return fmt.Errorf("stage %s has only the sources 0 to %d", r.stage.Name, len(sources)-1)
	}
	r.source = sources[r.Source]
	switch {
	case r.Action == Join && r.source.Kind != plan.FromJoin:
		return fmt.Errorf("source %d of stage %s is not a join", r.Source, r.stage.Name)
	case r.reducers == 0 && (r.Action == Combine || r.Action == Reduce):
		return fmt.Errorf("stage %s is map-only, so it has no %s step", r.stage.Name, r.Action)
	}
	return nil
}

// taskNumber is the split or partition that Hadoop has given this process, or 0.
func taskNumber() int {
	n, _ := strconv.Atoi(os.Getenv("mapreduce_task_partition"))
	return n
}

// workDir holds the files of one partition.
func (r *runner) workDir() string { return filepath.Join(r.loaded.Dir(), "pipe") }

// newDir names a directory that whoever writes there will make.
func (r *runner) newDir() string {
	r.dirs++
	return filepath.Join(r.workDir(), strconv.Itoa(r.dirs))
}

// shuffleConfig is for what this process reads and writes itself.
func (r *runner) shuffleConfig() shuffle.Config {
	return shuffle.Config{Shuffle: r.stage.Shuffle, Memory: r.memory, Dir: r.newDir(), Codec: scratchCodec, Tick: func() {}}
}

// scratchCodec is none, because a step reads its files back at once, and they are no larger than its lines.
const scratchCodec = "none"

func (r *runner) newSpec(kind task.Kind) *task.Spec {
	spec := r.plan.TaskSpec(r.index, kind)
	spec.Reducers, spec.SpillCodec = r.reducers, scratchCodec
	spec.ScratchDir, spec.OutputDir = r.newDir(), r.newDir()
	return spec
}

// run runs a task. Hadoop would take its silence for a hang, so it shows a status now and then.
func (r *runner) run(spec *task.Spec) (*task.Result, error) {
	shown := time.Now()
	result, err := r.loaded.RunTask(r.ctx, spec, func(p task.Progress) {
		if time.Since(shown) >= statusEvery {
			shown = time.Now()
			_, _ = fmt.Fprintf(r.Stderr, "reporter:status:%s %.0f%%\n", r.Action, 100*p.Fraction)
		}
	})
	if err != nil {
		return nil, err
	}
	if result.UsedPosition {
		return nil, uncarriedError(asksPosition)
	}
	for _, file := range result.Files {
		if dir := filepath.Dir(file.Name); dir != "." {
			return nil, uncarriedError("it writes to the named output " + dir)
		}
	}
	_, err = io.WriteString(r.Stderr, reporterLines(result))
	return result, err
}

// reporterLines returns a task's log and its own counters, as Hadoop reads them from stderr.
func reporterLines(result *task.Result) string {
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
	return text.String()
}
