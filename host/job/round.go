package job

import (
	"fmt"
	"slices"
	"time"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/schedule"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// The driver's state is a tree. Each step of the plan runs in one round, or in several if it
// repeats. A round is a series of phases, a phase is a set of tasks that can run side by side, and a
// task is tried in attempts, of which one wins.

// stepState is how far a step has come.
type stepState struct {
	rounds   []*round
	finished bool          // its last round has ended
	factors  []plan.Factor // as the plan gives them
}

// latest returns the last round that has begun, or nil.
func (s *stepState) latest() *round {
	if len(s.rounds) == 0 {
		return nil
	}
	return s.rounds[len(s.rounds)-1]
}

// round is one run of a step: its maps, and the repartitions, sample, reduces and exports that it needs.
type round struct {
	step, number int
	stage        *abi.Stage
	final        bool // it makes the job's main output
	shuffles     bool
	exports      bool // it is final, and the output's types must be inferred first
	partitions   int  // 0 if its stage is map-only

	after      []*round // those that had to end before it began
	sources    []*source
	broadcasts []*round
	feed       *feed // if only a join reads its records
	bytes      int64 // of all sources

	splits   []split // of the sources before gathered, and those known so far of that one
	gathered int

	phases         []*phase
	started, ended time.Time
	unsettled      bool // it is the last that may run, and it still added to the counter
}

// source is one of a round's sources.
type source struct {
	plan.Source
	from  *round     // if it is a step
	join  *joinState // if it is one
	bytes int64
	taken int // splits that the round has, if it is an input
}

// last returns the phase that was added last: once the round has ended, the one with its records.
func (r *round) last() *phase { return r.phases[len(r.phases)-1] }

// phase returns the phase of a kind, or nil if it has not begun.
func (r *round) phase(kind task.Kind) *phase {
	for _, p := range r.phases {
		if p.kind == kind {
			return p
		}
	}
	return nil
}

// tag starts the names of the round's tasks.
func (r *round) tag() string {
	if r.stage.Repeat != nil {
		return fmt.Sprintf("s%d.%d", r.step, r.number)
	}
	return fmt.Sprintf("s%d", r.step)
}

func (r *round) counters() counter.Set {
	sum := counter.Set{}
	for _, p := range r.phases {
		sum.Merge(p.tally.counters)
	}
	return sum
}

// boundaries returns the ends of the key ranges, if the round has sampled them.
func (r *round) boundaries() [][]byte {
	if sample := r.phase(task.Sample); sample != nil {
		for a := range sample.winners {
			return a.result.Boundaries
		}
	}
	return nil
}

// recordBytes returns the size of an ended round's records, which no machine changes.
func (r *round) recordBytes() (total int64) {
	for a := range r.last().winners {
		for _, size := range slices.Concat(a.result.RecordBytes, a.result.PartitionBytes) {
			total += size
		}
	}
	return total
}

// phase mirrors a phase of the scheduler.
type phase struct {
	id       schedule.PhaseID
	round    *round
	kind     task.Kind
	basis    uint64 // see Work.Basis
	factors  []plan.Factor
	tasks    []*taskState
	bytes    int64 // that its tasks read
	sealed   bool
	released bool
	failed   int // tasks that were given up
	tally    tally

	partitionBytes []int64       // what the maps of a shuffle have stored for each reducer,
	indexed        int           // and in how many segments
	allRuns        []shuffle.Run // see runs
	observed       *task.Shapes  // by the phase before
	inferred       *abi.Output   // from that, for an export

	// While maps are being added: how many of the round's splits are in tasks, how many the cutter
	// has seen, and the cutter of the source that it saw last.
	inTasks, seen int
	cutter        plan.MapCutter
}

// makesRecords reports whether the phase gives its round's records.
func (p *phase) makesRecords() bool {
	return p.kind == task.Reduce || p.kind == task.Map && !p.round.shuffles
}

// writesOutput reports whether the phase writes the job's main output.
func (p *phase) writesOutput() bool { return p.round.final && p.endsRound() }

func (p *phase) endsRound() bool {
	return p.kind == task.Export || p.makesRecords() && !p.round.exports
}

// maxIndexed bounds the offsets of partitions that a phase's runs hold between them. Past it a
// reduce finds its segment through the index at the end of each run's file.
const maxIndexed = 1 << 18

// addRuns adds the runs of a map's first winner to the sizes of the round's partitions.
func (p *phase) addRuns(runs []shuffle.Run) {
	for _, run := range runs {
		for i := range run.Ends {
			p.partitionBytes[i*len(p.partitionBytes)/len(run.Ends)] += run.Segment(i).Length
		}
		p.indexed += len(run.Ends)
	}
}

// winners yields the winning attempts in task order.
func (p *phase) winners(yield func(*attempt) bool) {
	for _, t := range p.tasks {
		if t.winner != nil && !yield(t.winner) {
			return
		}
	}
}

// tally sums up the winners of a phase.
type tally struct {
	done, restored int
	bytes, records int64
	counters       counter.Set
	notes          input.Notes
	times          report.Times
}

func (t *tally) add(winner *attempt) {
	t.done++
	t.bytes += winner.InputBytes
	t.records += winner.Records
	if winner.restored {
		t.restored++
	} else {
		times := winner.result.Times
		t.times.Add(report.Times{
			Reading: times.Reading.Seconds(), Guest: times.Guest.Seconds(), Shuffle: times.Shuffle.Seconds(), Writing: times.Writing.Seconds(),
		})
	}
	if winner.counts() {
		t.counters.Merge(winner.result.Counters)
		t.notes.Add(winner.result.Notes)
	}
}

// taskState is a task.
type taskState struct {
	id     schedule.TaskID
	name   string
	phase  *phase
	index  int // in its phase
	splits []split
	bytes  int64
	key    plan.Digest // of its identity

	winner  *attempt
	failure *report.Failure // if it was given up
	setback string          // what became of its last attempt, if that did not win
}

// order is the task's place in the main output, or -1 if it writes none of that.
func (t *taskState) order() int {
	if t.phase.writesOutput() {
		return t.index
	}
	return -1
}
