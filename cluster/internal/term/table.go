package term

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

const (
	// A standby takes over after ticksPerRank times its rank, plus graceTicks, without a lease. The
	// first standby so waits for longer than one slow renewal takes, and the second for the first.
	ticksPerRank = 6
	graceTicks   = 2
	// forgetTicks is how long a node keeps the files of a job that nobody coordinates.
	forgetTicks = 120
	// maxEnded is how many final ends a node remembers.
	maxEnded = 1000
)

// ErrDraining refuses a submission to a node that is about to leave.
var ErrDraining = errors.New("the node is draining")

// EffectKind says what an Effect asks of a node.
type EffectKind int

// The kinds of effect.
const (
	// Obey ends all work of the job's earlier terms on this node, a coordinator included. If the job
	// is new to the node, it gets a place for files, named by Incarnation.
	Obey EffectKind = iota
	// Coordinate starts a coordinator for Term, which follows Lost. It comes after that term's Obey.
	Coordinate
	// Drop ends all work of the job on this node, and deletes its files.
	Drop
)

// Effect is something that the node must do, in the order given.
type Effect struct {
	Kind        EffectKind
	Job         string
	Term, Lost  Term
	Incarnation string
	Abandoned   bool // Drop: for want of a coordinator, and not because the job ended
}

// Table is what one node knows of the terms of its jobs.
type Table struct {
	self, boot string
	draining   bool
	jobs       map[string]*entry
	ended      []string // jobs that have had their final end, oldest first
	opened     int      // places made so far
	effects    []Effect
}

type entry struct {
	term         Term
	incarnation  string
	coordinating bool // this node is, so there is no silence to count
	silence      int  // ticks since the last lease
	rank         int  // among the standbys that can take over, from 1; 0 if this node is none
}

// NewTable returns the table of a node that has just started. boot must differ at each start.
func NewTable(self, boot string) *Table {
	return &Table{self: self, boot: boot, jobs: map[string]*entry{}}
}

// Effects returns the effects of all calls since the last time.
func (t *Table) Effects() []Effect {
	effects := t.effects
	t.effects = nil
	return effects
}

// Drain makes the node coordinate no further job, and tells coordinators so.
func (t *Table) Drain() { t.draining = true }

// Submit answers a client that wants a coordinator in place of a lost term, which is zero at first.
// The grant names a later term if the node knows one, and otherwise one that the node now begins.
func (t *Table) Submit(job string, lost Term) (Grant, error) {
	known := t.jobs[job]
	switch {
	case t.hasEnded(job), known != nil && known.term.After(lost):
	case t.draining:
		return Grant{}, ErrDraining
	default:
		t.takeOver(job, lost)
	}
	return t.grant(job), nil
}

func (t *Table) takeOver(job string, lost Term) {
	next := Term{Epoch: lost.Epoch + 1, Coordinator: t.self}
	t.obey(job, next).coordinating = true
	t.effects = append(t.effects, Effect{Kind: Coordinate, Job: job, Term: next, Lost: lost})
}

// obey moves a job on to a term, unless it is at a later one, and counts that term as heard from.
func (t *Table) obey(job string, term Term) *entry {
	e := t.jobs[job]
	if e == nil {
		t.opened++
		e = &entry{incarnation: fmt.Sprintf("%s-%d", t.boot, t.opened)}
		t.jobs[job] = e
	}
	if term.After(e.term) {
		*e = entry{term: term, incarnation: e.incarnation}
		t.effects = append(t.effects, Effect{Kind: Obey, Job: job, Term: term, Incarnation: e.incarnation})
	}
	if e.term == term {
		e.silence = 0
	}
	return e
}

func (t *Table) grant(job string) Grant {
	e := t.jobs[job]
	if e == nil {
		return Grant{Ended: t.hasEnded(job)}
	}
	return Grant{Term: e.term, Incarnation: e.incarnation, Draining: t.draining}
}

func (t *Table) hasEnded(job string) bool { return slices.Contains(t.ended, job) }

// Register answers a coordinator's first call. The lease is granted if the grant names its term.
func (t *Table) Register(job string, term Term) Grant {
	if term.Epoch > 0 && !t.hasEnded(job) {
		t.obey(job, term)
	}
	return t.grant(job)
}

// Renew answers its later calls. Unlike Register it makes no place for the job, so a call that
// arrives after the job's end leaves nothing behind.
func (t *Table) Renew(job string, term Term) Grant {
	if t.jobs[job] != nil {
		t.obey(job, term)
	}
	return t.grant(job)
}

// Obeys reports whether a term is the one that the node works for.
func (t *Table) Obeys(job string, term Term) bool {
	e := t.jobs[job]
	return e != nil && e.term == term
}

// Appoint makes the node a standby that will take over from a term, if it obeys that.
func (t *Table) Appoint(job string, term Term, rank int) {
	if t.Obeys(job, term) {
		t.jobs[job].rank = rank
	}
}

// Resign says that this node's coordinator of a term has stopped without ending the job.
func (t *Table) Resign(job string, term Term) {
	if t.Obeys(job, term) {
		t.jobs[job].coordinating = false
	}
}

// Outdated reports whether an end is overruled by what the node knows, so that its report is too.
func (t *Table) Outdated(job string, term Term, final bool) bool {
	e := t.jobs[job]
	return !final && (t.hasEnded(job) || e != nil && e.term.After(term))
}

// End takes in the end of a term, or with final that of the job for good.
func (t *Table) End(job string, term Term, final bool) {
	if t.Outdated(job, term, final) {
		return
	}
	if final && !t.hasEnded(job) {
		t.ended = append(t.ended, job)
		t.ended = t.ended[max(len(t.ended)-maxEnded, 0):]
	}
	if t.jobs[job] != nil {
		t.drop(job, false)
	}
}

func (t *Table) drop(job string, abandoned bool) {
	delete(t.jobs, job)
	t.effects = append(t.effects, Effect{Kind: Drop, Job: job, Abandoned: abandoned})
}

// Tick acts on the silence of coordinators.
func (t *Table) Tick() {
	for _, job := range slices.Sorted(maps.Keys(t.jobs)) {
		e := t.jobs[job]
		if e.coordinating {
			continue
		}
		e.silence++
		switch {
		case e.rank > 0 && e.silence > ticksPerRank*e.rank+graceTicks && !t.draining:
			t.takeOver(job, e.term)
		case e.silence > forgetTicks:
			t.drop(job, true)
		}
	}
}
