package job

import (
	"time"

	"wasmr/abi"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/schedule"
	"wasmr/host/task"
)

// step is one round of a stage: up to three phases, which sample, map and reduce.
type step struct {
	index, round   int
	stage          *abi.Stage
	final          bool    // it makes the job's main output
	sources        []*step // for each of the stage's sources; nil for an input
	broadcasts     []*step
	sourceBytes    []int64
	bytes          int64 // of all sources
	reducers       int   // 0 if it is map-only
	phases         []*phase
	started, ended time.Time

	splits []split
	source int // the source that splits are being taken from,
	taken  int // and how many of its splits have been
}

// last returns the phase that was added last: once the step has ended, the one with its records.
func (st *step) last() *phase { return st.phases[len(st.phases)-1] }

// endsSource reports whether a split is known to be the last of its source.
func (st *step) endsSource(split int) bool {
	next := st.source
	if split+1 < len(st.splits) {
		next = st.splits[split+1].Source
	}
	return next > st.splits[split].Source
}

func (st *step) phase(kind task.Kind) *phase {
	for _, p := range st.phases {
		if p.kind == kind {
			return p
		}
	}
	return nil
}

// phase mirrors a phase of the scheduler.
type phase struct {
	index       int
	step        *step
	kind        task.Kind
	basis       uint64
	units       []*unit
	sealed      bool
	released    bool
	grouped     int     // map: the splits that are in tasks,
	bytes       int64   // the size of those,
	sourceBytes []int64 // and that for each source

	done, failed, restored int
	doneBytes, records     int64
	counters               counter.Set
}

func (p *phase) tally(winner *attempt) {
	p.done++
	p.doneBytes += winner.InputBytes
	p.records += winner.Records
	if winner.State != report.Succeeded {
		p.restored++
	}
	if p.kind != task.Sample {
		p.counters.Merge(winner.result.Counters)
	}
}

func (p *phase) recount() {
	p.done, p.restored, p.doneBytes, p.records, p.counters = 0, 0, 0, 0, counter.Set{}
	for _, u := range p.units {
		if u.winner != nil {
			p.tally(u.winner)
		}
	}
}

// winners yields the winning attempts in task order.
func (p *phase) winners(yield func(*attempt) bool) {
	for _, u := range p.units {
		if u.winner != nil && !yield(u.winner) {
			return
		}
	}
}

// unit is a task.
type unit struct {
	id      schedule.TaskID
	name    string
	phase   *phase
	index   int
	splits  []split
	bytes   int64
	winner  *attempt
	failure *report.Failure // if it was given up
}
