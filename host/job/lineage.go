package job

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"wasmr/host/report/counter"
	"wasmr/host/task"
)

// releaseAfter deletes the scratch files that nothing needs once a round has ended: those of its
// earlier phases, and the records of which it was the last reader.
func (d *Driver) releaseAfter(r *round) {
	if !d.keeps(r) {
		for _, p := range r.phases[:len(r.phases)-1] {
			d.release(p)
		}
	}
	if r.final {
		return // what it read stays for --resume, should the commit fail
	}
	for _, earlier := range r.after {
		if !d.needed(earlier) && !d.keeps(earlier) {
			d.release(earlier.last())
		}
	}
}

// keeps reports whether a round's files stay to the end, against the loss of a node. Those of a
// stage that repeats do not, since they would grow with every round.
func (d *Driver) keeps(r *round) bool { return d.config.KeepStages && r.stage.Repeat == nil }

// needed reports whether any step has yet to read a round's records.
func (d *Driver) needed(r *round) bool {
	if r != d.steps[r.step].latest() {
		return false
	}
	return slices.ContainsFunc(d.plan.Steps[r.step].Readers, func(reader int) bool { return !d.steps[reader].finished })
}

func (d *Driver) release(p *phase) {
	if p.released {
		return
	}
	p.released = true
	for a := range p.winners {
		d.scheduler.Release(a.task.id)
		d.discard(a)
	}
}

func (d *Driver) discard(a *attempt) { d.config.Executor.Discard(a.Node, a.ID) }

// drop forgets a phase that is void, which advance then plans again. It is its step's last.
func (d *Driver) drop(p *phase) {
	for a := range p.winners {
		d.discard(a)
	}
	r := p.round
	d.reopen(r)
	if len(r.phases) == 2 && r.phases[0].kind == task.Repartition {
		r.splits, r.gathered = nil, 0 // they were cut by what the repartitions gave
		for _, s := range r.sources {
			s.taken = 0
		}
	}
	r.phases = r.phases[:len(r.phases)-1]
	if len(r.phases) == 0 {
		state := &d.steps[r.step]
		state.rounds = state.rounds[:len(state.rounds)-1]
	}
}

func (d *Driver) reopen(r *round) {
	r.ended = time.Time{}
	d.steps[r.step].finished = false
}

// rounds yields every round that has begun, by step.
func (d *Driver) rounds(yield func(*round) bool) {
	for _, state := range d.steps {
		for _, r := range state.rounds {
			if !yield(r) {
				return
			}
		}
	}
}

// recount sums up a phase, and the job, again after a winner was replaced or dropped.
func (d *Driver) recount(p *phase) {
	p.tally = tally{counters: counter.Set{}}
	for a := range p.winners {
		p.tally.add(a)
	}
	d.taskCounters = counter.Set{}
	for r := range d.rounds {
		d.taskCounters.Merge(r.counters())
	}
}

// digest differs if another attempt at a task gave other output.
func digest(result *task.Result) uint64 {
	if len(result.Boundaries) == 0 {
		return result.Digest
	}
	hash := fnv.New64a()
	_, _ = fmt.Fprintf(hash, "%x", result.Boundaries) // a hash never fails
	return hash.Sum64()
}

// basisAfter returns the basis of a phase that follows these.
func basisAfter(phases []*phase) uint64 {
	var all []byte
	for _, p := range phases {
		all = binary.LittleEndian.AppendUint64(all, p.basis)
		for a := range p.winners {
			all = binary.LittleEndian.AppendUint64(all, uint64(a.task.index))
			all = binary.LittleEndian.AppendUint64(all, digest(a.result))
		}
	}
	hash := fnv.New64a()
	_, _ = hash.Write(all) // a hash never fails
	return hash.Sum64()
}
