// Package schedule decides which attempt runs where, and what each failure costs. It is a state
// machine with no clock, socket, disk or goroutine: events go in through methods, and Step returns
// the actions that they call for.
//
// A job is a graph of phases. A phase is added once those that it follows are done, and its tasks
// read only tasks of those, so phases that do not follow each other run side by side. A finished task
// whose output is lost runs again when a task needs it. If it then gives another digest, all that
// was built on the old output is void, and the phases that follow are dropped for the caller to add anew.
package schedule

import (
	"time"
)

// Config holds a job's policies.
type Config struct {
	MaxAttempts      int
	MaxFailedPercent float64 // of the tasks of a phase that is Tolerant
	Speculate        bool
}

// Phases, tasks and attempts are each numbered from 0 as they come. No number is used twice.
type (
	PhaseID   int
	TaskID    int
	AttemptID int
)

// Phase describes a set of tasks.
type Phase struct {
	Follows  []PhaseID // the phases from whose results it was planned
	Reads    []PhaseID // phases that it follows, directly or not, all of whose output each task reads
	Tolerant bool
	Lasting  bool // its output does not die with a node
}

// Task describes a task.
type Task struct {
	Size  int64    // larger ones start first
	Near  []string // nodes that hold its input
	Reads []TaskID
}

// Kind says what an Action asks for.
type Kind int

// The kinds of action.
const (
	Start  Kind = iota // start Attempt of Task on Node
	Kill               // stop Attempt; it keeps its slot until Ended
	GiveUp             // Task, whose last attempt was Attempt, counts as done with no output
	Drop               // Phase is void. Those that follow it have been dropped first.
	Reopen             // the output of Phase has changed, and all that followed it has been dropped
	Fail               // Task has failed the job; Attempt was its last
)

// Action is something that the caller must do.
type Action struct {
	Kind        Kind
	Task        TaskID
	Attempt     AttemptID
	Node        string
	Phase       PhaseID
	Speculative bool
	Local       bool // Node is one of the task's Near
}

// lossFactor times MaxAttempts bounds how often a task may lose its node or its output, so that a
// job ends even if one of its tasks brings down every node that it meets.
const lossFactor = 4

type state uint8

const (
	wanted  state = iota // queued, blocked or running
	held                 // its output can be read
	gone                 // it was finished, its output is lost, and nothing has asked for it yet
	givenUp              // settled without output
	dropped              // by a rewind
)

type taskState struct {
	Task
	id       TaskID
	phase    *phaseState
	state    state
	queued   bool // in the queues of fresh tasks
	finished bool // at least once, so digest is set
	digest   uint64
	holder   *node
	running  []*attempt // not those that are being killed
	last     AttemptID
	failures int
	losses   int
	failedOn []*node
	outgrew  int64 // the most memory of a slot in which it ran out
}

type phaseState struct {
	Phase
	id       PhaseID
	tasks    []*taskState
	followed bool
	dropped  bool
	sealed   bool
	wanted   int
	missing  int          // tasks that are wanted or gone
	gone     []*taskState // may also list tasks that no longer are
	givenUp  []*taskState
	// What its successful attempts took, to tell a straggler.
	spent time.Duration
	size  int64
}

type attempt struct {
	id       AttemptID
	task     *taskState
	node     *node
	started  time.Duration
	fraction float64
	killed   bool
}

// Scheduler schedules one job.
type Scheduler struct {
	config   Config
	now      time.Duration
	phases   []*phaseState
	tasks    []*taskState
	attempts map[AttemptID]*attempt // those that hold a slot
	next     AttemptID
	actions  []Action
	failed   bool

	nodes   map[string]*node
	live    []*node
	free    []*node // may also list nodes that have no free slot any more
	avoided []*node

	fresh      queue        // tasks that have not run yet
	again      []*taskState // retries and reruns, which go first
	blocked    []*taskState // waiting for a rerun of what they read
	speculated time.Duration
}

// New returns a scheduler with no phases and no nodes.
func New(config Config) *Scheduler {
	return &Scheduler{config: config, attempts: map[AttemptID]*attempt{}, nodes: map[string]*node{}}
}

// AddPhase opens a phase. Those that it follows must have been Done.
func (s *Scheduler) AddPhase(spec Phase) PhaseID {
	id := PhaseID(len(s.phases))
	for _, earlier := range spec.Follows {
		s.phases[earlier].followed = true
	}
	s.phases = append(s.phases, &phaseState{Phase: spec, id: id})
	return id
}

func (s *Scheduler) add(phase PhaseID, spec Task) *taskState {
	p := s.phases[phase]
	t := &taskState{Task: spec, id: TaskID(len(s.tasks)), phase: p, last: -1}
	s.tasks = append(s.tasks, t)
	p.tasks = append(p.tasks, t)
	p.wanted++
	p.missing++
	return t
}

// Add adds a task to a phase that is not sealed.
func (s *Scheduler) Add(phase PhaseID, spec Task) TaskID {
	t := s.add(phase, spec)
	s.enqueue(t)
	return t.id
}

// Restore adds a task that an earlier coordinator finished. Unless holder is a live node, its
// output counts as lost.
func (s *Scheduler) Restore(phase PhaseID, spec Task, holder string, digest uint64) TaskID {
	t := s.add(phase, spec)
	n := s.nodes[holder]
	s.hold(t, n, digest)
	if !t.phase.Lasting && (n == nil || n.slots == 0) {
		s.forget(t)
	}
	return t.id
}

// Seal says that a phase has all its tasks.
func (s *Scheduler) Seal(phase PhaseID) {
	p := s.phases[phase]
	p.sealed = true
	s.checkTolerance(p)
}

// Done reports whether every task of a phase has finished or been given up.
func (s *Scheduler) Done(phase PhaseID) bool { return s.phases[phase].done() && !s.failed }

func (p *phaseState) done() bool { return p.sealed && p.wanted == 0 }

// Step starts what can be started, and returns all actions since the last call. Time is measured
// from any fixed moment. Call it after events, and now and then without any.
func (s *Scheduler) Step(now time.Duration) []Action {
	s.now = now
	if !s.failed {
		s.forgive()
		s.assign()
	}
	actions := s.actions
	s.actions = nil
	return actions
}

// Progress notes the share of its input that an attempt has read.
func (s *Scheduler) Progress(id AttemptID, fraction float64) {
	if a := s.attempts[id]; a != nil {
		a.fraction = fraction
	}
}
