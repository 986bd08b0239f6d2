package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"wasmr/abi"
	"wasmr/host/commit"
	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// paper is an Executor that makes up results, and refuses to read what has been discarded.
type paper struct {
	mu       sync.Mutex
	ran      []*Work
	finished []Finished
	files    map[string]bool
	alter    func(*Work, *task.Result) error
}

func (p *paper) Run(_ context.Context, work *Work, _ func(task.Progress)) (*task.Result, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	work.AddSegments()
	spec := work.Spec
	p.ran = append(p.ran, work)
	read := slices.Clone(spec.Segments)
	for _, split := range spec.Splits {
		read = append(read, split.Segments...)
	}
	for _, side := range spec.Sides {
		read = append(read, side.Segments...)
	}
	for _, s := range read {
		if !p.files[s.Path] {
			return nil, &task.Failure{Cause: task.LostSegment, Message: "lost", Segment: &s}
		}
	}
	result := &task.Result{Counters: counter.Set{"test": {string(spec.Kind): 1}}}
	run := shuffle.Run{Path: work.Attempt, Ends: []int64{10}}
	switch {
	case spec.Kind == task.Sample:
		result.Boundaries = [][]byte{{1}}
	case spec.Final:
	case spec.Kind == task.Map && spec.Reducers > 0:
		for i := 1; i < spec.Reducers; i++ {
			run.Ends = append(run.Ends, int64(10*(i+1)))
		}
		result.Runs = []shuffle.Run{run}
	default:
		result.Records, result.RecordBytes = &run, []int64{10}
	}
	p.files[work.Attempt] = true
	if p.alter != nil {
		if err := p.alter(work, result); err != nil {
			return nil, err
		}
	}
	p.finished = append(p.finished, Finished{work.Task, work.Attempt, work.Node, work.Basis, result})
	return result, nil
}

func (p *paper) Discard(_, attempt string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.files, attempt)
}

func (p *paper) tasks() string {
	var names []string
	for _, work := range p.ran {
		names = append(names, strings.ReplaceAll(work.Task, "0000", ""))
	}
	return strings.Join(names, " ")
}

const mib = 1 << 20

func inputOf(name string, splits int, splitBytes int64) plan.Input {
	in := plan.Input{Read: abi.Input{Name: name}, Bytes: int64(splits) * splitBytes, Complete: true}
	for range splits {
		in.Splits = append(in.Splits, plan.Split{Split: input.Split{Pieces: []input.Piece{{Length: splitBytes}}}, Bytes: splitBytes})
	}
	return in
}

func planOver(inputs []plan.Input, stages ...abi.Stage) *plan.Plan {
	p, err := plan.Make(plan.Request{Output: "out"}, &abi.Manifest{Stages: stages}, plan.Listing{Inputs: inputs})
	if err != nil {
		panic(err)
	}
	p.Slots = 2
	return p
}

func planOf(splits int, splitBytes int64, stages ...abi.Stage) *plan.Plan {
	return planOver([]plan.Input{inputOf("in", splits, splitBytes)}, stages...)
}

func stage(name, reads string, reducers int) abi.Stage {
	s := abi.Stage{Name: name, Sources: []abi.Source{{Stage: reads}}}
	if reads == "" {
		s.Sources[0].Input = "in"
	}
	if reducers > 0 {
		s.Shuffle = &abi.Shuffle{Reducers: reducers, Reducer: true}
	}
	return s
}

// drive runs a plan on one slot, so that the order of its attempts is fixed.
func (p *paper) drive(t *testing.T, plan *plan.Plan, config DriverConfig) (*report.Report, error) {
	if p.files == nil {
		p.files = map[string]bool{}
	}
	config.Executor, config.Commit = p, func(context.Context, []commit.Attempt) error { return nil }
	d := NewDriver(plan, config)
	d.Join("node", 1, 1)
	err := d.Run(t.Context())
	return d.Report(), err
}

func (p *paper) expect(t *testing.T, plan *plan.Plan, config DriverConfig, tasks string) *report.Report {
	t.Helper()
	rep, err := p.drive(t, plan, config)
	if got := p.tasks(); err != nil || got != tasks {
		t.Fatalf("ran %s\nwant %s\nerror: %v", got, tasks, err)
	}
	return rep
}

func TestRoundsRepeatUntilTheCounterRests(t *testing.T) {
	loop, last := stage("loop", "first", 1), stage("last", "loop", 0)
	loop.Repeat, last.Broadcasts = &abi.Repeat{Max: 9, Group: "test", Counter: "moved"}, []string{"first"}
	p := &paper{alter: func(work *Work, result *task.Result) error {
		if work.Spec.Stage == 1 && work.Spec.Round < 2 {
			result.Counters["test"]["moved"] = 1
		}
		return nil
	}}
	p.expect(t, planOf(1, 1, stage("first", "", 0), loop, last), DriverConfig{},
		"s0-m-0 s1.0-m-0 s1.0-r-0 s1.1-m-0 s1.1-r-0 s1.2-m-0 s1.2-r-0 s2-m-0")
	if read := p.ran[5].Spec.Splits[0].Segments[0].Path; read != "s1.1-r-00000-a1" {
		t.Errorf("the third round read %s", read)
	}
	if len(p.files) != 3 { // the broadcast, the last round, and the output
		t.Errorf("still held: %v", p.files)
	}
}

func TestLostOutputIsRemadeThroughDiscardedStages(t *testing.T) {
	p := &paper{}
	p.alter = func(work *Work, _ *task.Result) error {
		delete(p.files, "s0-r-00000-a1")
		return nil
	}
	rep := p.expect(t, planOf(2, 1, stage("a", "", 1), stage("b", "a", 0)), DriverConfig{},
		"s0-m-0 s0-m-1 s0-r-0 s1-m-0 s0-m-0 s0-m-1 s0-r-0 s1-m-0")
	if got := fmt.Sprint(rep.Counters["test"]); got != "map[map:3 reduce:1]" {
		t.Errorf("reruns were counted: %s", got)
	}
}

func TestSuccessorRedoesOnlyWhatIsLostOrVoid(t *testing.T) {
	sorted := stage("a", "", 2)
	sorted.Shuffle.Partitioner = abi.PartitionRange
	plan, first := planOf(2, 1, sorted), &paper{}
	first.expect(t, plan, DriverConfig{KeepStages: true}, "s0-s-0 s0-m-0 s0-m-1 s0-r-0 s0-r-1")
	held := slices.DeleteFunc(first.finished, func(f Finished) bool { return f.Task == "s0-m-00001" || f.Task == "s0-r-00001" })
	config := DriverConfig{KeepStages: true, Restore: held, Tag: "-e2"}

	(&paper{files: first.files}).expect(t, plan, config, "s0-m-1 s0-r-1")
	changed := func(_ *Work, result *task.Result) error { result.Digest = 7; return nil }
	(&paper{files: first.files, alter: changed}).expect(t, plan, config, "s0-m-1 s0-r-0 s0-r-1")
}

func TestLimitsHoldOverAllTasks(t *testing.T) {
	for want, alter := range map[string]func(*Work, *task.Result) error{
		"--skip-bad-records": func(_ *Work, result *task.Result) error {
			result.Counters.Add(counter.MapSkippedRecords, 2)
			return nil
		},
		"user counters": func(work *Work, result *task.Result) error {
			for i := range counter.MaxUserCounters / 2 {
				result.Counters["test"][fmt.Sprint(work.Task, i)] = 1
			}
			return nil
		},
	} {
		plan := planOf(2, 1, stage("a", "", 0))
		plan.SkipBadRecords = 3
		if rep, err := (&paper{alter: alter}).drive(t, plan, DriverConfig{}); err == nil || !strings.Contains(rep.Error, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestToleratedTaskIsReported(t *testing.T) {
	p := &paper{alter: func(work *Work, _ *task.Result) error {
		if work.Task == "s0-m-00001" {
			return &task.Failure{Cause: task.Panic, Message: "boom"}
		}
		return nil
	}}
	plan := planOf(4, 1, stage("a", "", 1))
	if _, err := p.drive(t, plan, DriverConfig{}); !errors.As(err, new(*report.Failure)) {
		t.Fatalf("got %v", err)
	}
	p.ran, plan.MaxFailedPercent = nil, 25
	if rep := p.expect(t, plan, DriverConfig{}, "s0-m-0 s0-m-1 s0-m-2 s0-m-3 s0-r-0"); len(rep.Tolerated) != 1 || rep.Stages[0].Maps.Failed != 1 {
		t.Errorf("got %+v", rep)
	}
}

func TestMapTasksTakeEverySplitOnceAndFillTheSlots(t *testing.T) {
	for splits := 1; splits < 70; splits++ {
		for _, slots := range []int{1, 2, 3, 8} {
			folding := stage("a", "", 1)
			folding.Shuffle.Fold = []abi.Fold{abi.FoldSum}
			plan, p := planOf(splits, 32*mib, folding), &paper{}
			plan.Slots = slots
			plan.Inputs[0].Splits[splits-1].Bytes /= 4
			plan.Inputs[0].Bytes -= 32 * mib * 3 / 4
			if _, err := p.drive(t, plan, DriverConfig{}); err != nil {
				t.Fatal(err)
			}
			maps, next := p.ran[:len(p.ran)-1], 0
			slices.SortFunc(maps, func(a, b *Work) int { return strings.Compare(a.Task, b.Task) })
			for _, work := range maps {
				for _, split := range work.Spec.Splits {
					if split.Index == next {
						next++
					}
				}
			}
			if next != splits || len(maps) < splits-1 && len(maps)%slots != 0 {
				t.Errorf("%d splits on %d slots: %d tasks, which take %d in order", splits, slots, len(maps), next)
			}
		}
	}
}

func TestEachInputIsSharedEvenlyAmongTheSlots(t *testing.T) {
	join := stage("join", "", 1)
	join.Sources = append(join.Sources, abi.Source{Input: "orders"})
	plan := planOver([]plan.Input{inputOf("in", 4, 5*mib), inputOf("orders", 8, 28*mib)}, join)
	p := &paper{}
	p.expect(t, plan, DriverConfig{}, "s0-m-2 s0-m-3 s0-m-4 s0-m-5 s0-m-0 s0-m-1 s0-r-0")
	for i, want := range []int64{56, 56, 56, 56, 10, 10} {
		if got := p.ran[i].Bytes / mib; got != want {
			t.Errorf("%s has %d MiB, want %d", p.ran[i].Task, got, want)
		}
	}
}
