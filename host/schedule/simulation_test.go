package schedule

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// world plays a driver and a cluster. Its job is a chain of stages, each a map phase that reads
// single tasks of the stage before and a reduce phase that reads all the maps.
type world struct {
	t      testing.TB
	random *rand.Rand
	s      *Scheduler
	now    time.Duration
	events events

	sizes   []int   // tasks in each phase
	faulty  float64 // the chance that an attempt meets trouble
	chaotic bool    // each attempt gives another digest

	phases   [][]*simTask
	phaseIDs []PhaseID
	tasks    []*simTask
	nodes    map[string]*simNode
	running  map[AttemptID]*simAttempt
	started  int
	failed   bool
}

type simNode struct {
	slots, busy int
	up          bool
	boot        int
}

type simTask struct {
	id     TaskID
	phase  int
	reads  []*simTask
	winner *simAttempt
}

type simAttempt struct {
	task   *simTask
	node   *simNode
	boot   int
	saw    uint64 // the digests that it read
	digest uint64
	killed bool
}

type event struct {
	at    time.Duration
	order int
	run   func()
}

type events struct {
	list  []event
	added int
}

func (e *events) Len() int      { return len(e.list) }
func (e *events) Swap(i, j int) { e.list[i], e.list[j] = e.list[j], e.list[i] }
func (e *events) Push(x any)    { e.list = append(e.list, x.(event)) }
func (e *events) Less(i, j int) bool {
	a, b := e.list[i], e.list[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (e *events) Pop() any {
	last := e.list[len(e.list)-1]
	e.list = e.list[:len(e.list)-1]
	return last
}

func newWorld(t testing.TB, seed uint64, sizes []int) *world {
	return &world{
		t: t, random: rand.New(rand.NewPCG(seed, 1)), sizes: sizes,
		s:     New(Config{MaxAttempts: 4, Speculate: true}),
		nodes: map[string]*simNode{}, running: map[AttemptID]*simAttempt{},
	}
}

func (w *world) after(d time.Duration, run func()) {
	w.events.added++
	heap.Push(&w.events, event{w.now + d, w.events.added, run})
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }

func (w *world) join(name string, slots int) {
	if w.nodes[name] == nil {
		w.nodes[name] = &simNode{slots: slots}
	}
	w.nodes[name].up = true
	w.s.Join(name, w.nodes[name].slots, 1)
}

// crash takes a node down now. The scheduler hears of it late, and the node comes back empty.
func (w *world) crash(name string) {
	n := w.nodes[name]
	if !n.up {
		return
	}
	n.up = false
	n.boot++
	w.after(w.upTo(8*time.Second), func() {
		w.s.Leave(name)
		n.busy = 0
		for _, a := range w.running {
			a.killed = a.killed || a.node == n
		}
		w.after(w.upTo(20*time.Second), func() { w.join(name, 0) })
	})
}

func (w *world) lastPhase() PhaseID { return w.phaseIDs[len(w.phaseIDs)-1] }

func (w *world) addPhase() {
	index := len(w.phases)
	phase := Phase{Lasting: index == len(w.sizes)-1}
	if index > 0 {
		phase.Follows = []PhaseID{w.lastPhase()}
	}
	if index%2 == 1 {
		phase.Reads = phase.Follows
	}
	id := w.s.AddPhase(phase)
	w.phaseIDs = append(w.phaseIDs, id)
	var added []*simTask
	for range w.sizes[index] {
		t := &simTask{phase: index}
		spec := Task{Size: 1 + w.random.Int64N(100), Near: []string{fmt.Sprint("n", w.random.IntN(len(w.nodes)))}}
		if index%2 == 1 {
			t.reads = w.phases[index-1]
		} else if index > 0 {
			t.reads = []*simTask{w.phases[index-1][w.random.IntN(len(w.phases[index-1]))]}
			spec.Reads = []TaskID{t.reads[0].id}
		}
		if t.id = w.s.Add(id, spec); int(t.id) != len(w.tasks) {
			w.t.Fatalf("task %d was numbered %d", len(w.tasks), t.id)
		}
		w.tasks, added = append(w.tasks, t), append(added, t)
	}
	w.phases = append(w.phases, added)
	w.s.Seal(id)
}

func (w *world) sees(t *simTask) (sum uint64) {
	for _, source := range t.reads {
		if source.winner == nil {
			w.t.Fatalf("task %d started before task %d, which it reads, had finished", t.id, source.id)
		}
		sum = sum*31 + source.winner.digest
	}
	return sum
}

func (w *world) start(action Action) {
	t, n := w.tasks[action.Task], w.nodes[action.Node]
	if n.busy++; n.busy > n.slots {
		w.t.Fatalf("%s has %d attempts in %d slots", action.Node, n.busy, n.slots)
	}
	w.started++
	a := &simAttempt{task: t, node: n, boot: n.boot, saw: w.sees(t)}
	if !n.up {
		a.boot = -1
	}
	if a.digest = a.saw + uint64(t.id); w.chaotic {
		a.digest = w.random.Uint64()
	}
	w.running[action.Attempt] = a
	took := time.Second + w.upTo(2*time.Second)
	if w.random.Float64() < w.faulty {
		took *= 20
	}
	var read []*simAttempt
	if w.faulty > 0 {
		for _, source := range t.reads {
			read = append(read, source.winner)
		}
	}
	w.after(took, func() { w.finish(action.Attempt, a, read) })
}

func (w *world) free(id AttemptID, a *simAttempt) {
	if w.running[id] != nil && a.node.busy > 0 && w.s.attempts[id] != nil {
		a.node.busy--
	}
	delete(w.running, id)
}

// finish reports an attempt's end even if it was killed or its node was given up, as a node that
// wakes from a freeze would.
func (w *world) finish(id AttemptID, a *simAttempt, read []*simAttempt) {
	w.free(id, a)
	lost := slices.IndexFunc(read, func(source *simAttempt) bool { return source.boot != source.node.boot })
	switch {
	case a.boot != a.node.boot && !a.killed:
		w.s.Ended(id)
	case lost >= 0:
		w.s.Unreadable(id, read[lost].task.id, read[lost].task.winner == read[lost])
	case w.random.Float64() < w.faulty/2:
		w.s.Failed(id, Transient)
	case w.s.Succeeded(id, a.digest, w.now):
		if a.killed {
			w.t.Fatalf("attempt %d won after it was killed", id)
		}
		if a.task.phase == len(w.sizes)-1 && a.task.winner != nil {
			w.t.Fatalf("task %d was committed twice", a.task.id)
		}
		a.task.winner = a
	}
}

func (w *world) apply(action Action) {
	switch action.Kind {
	case Start:
		w.start(action)
	case Kill:
		if a := w.running[action.Attempt]; a != nil {
			a.killed = true
			w.after(0, func() { w.free(action.Attempt, a); w.s.Ended(action.Attempt) })
		}
	case Drop:
		if action.Phase != w.lastPhase() {
			w.t.Fatalf("phase %d was dropped before phase %d", action.Phase, w.lastPhase())
		}
		w.phases, w.phaseIDs = w.phases[:len(w.phases)-1], w.phaseIDs[:len(w.phases)-1]
	case Fail:
		w.failed = true
	case GiveUp:
		w.t.Fatalf("task %d was given up, with no failures tolerated", action.Task)
	}
}

// run plays the job to its end, and checks that the output comes from one consistent set of winners.
func (w *world) run() {
	for w.addPhase(); ; {
		for _, action := range w.s.Step(w.now) {
			w.apply(action)
		}
		switch {
		case w.failed:
			return
		case w.s.Done(w.lastPhase()) && len(w.phases) == len(w.sizes):
			for _, t := range slices.Concat(w.phases...) {
				if t.winner == nil || t.winner.saw != w.sees(t) {
					w.t.Fatalf("task %d has no winner, or one that read output which was replaced", t.id)
				}
			}
			return
		case w.s.Done(w.lastPhase()):
			w.addPhase()
		case w.events.Len() == 0 || w.now > 24*time.Hour:
			w.t.Fatalf("the job is stuck at %v", w.now)
		case w.events.list[0].at > w.now+time.Second:
			w.now += time.Second
		default:
			next := heap.Pop(&w.events).(event)
			w.now = next.at
			next.run()
		}
	}
}

func TestFaultSchedules(t *testing.T) {
	const schedules = 10_000
	failed := 0
	for seed := range uint64(schedules) {
		random := rand.New(rand.NewPCG(seed, 0))
		sizes := make([]int, 1+random.IntN(6))
		for i := range sizes {
			sizes[i] = 1 + random.IntN(12)
		}
		w := newWorld(seeded{t, seed}, seed, sizes)
		w.faulty, w.chaotic = 0.01+random.Float64()/10, random.IntN(3) == 0
		nodes := 1 + random.IntN(6)
		for i := range nodes {
			w.join(fmt.Sprint("n", i), 1+random.IntN(3))
		}
		w.after(w.upTo(time.Minute), func() { w.join("late", 2) })
		for range random.IntN(6) {
			w.after(w.upTo(time.Minute), func() { w.crash(fmt.Sprint("n", random.IntN(nodes))) })
		}
		if w.run(); w.failed {
			failed++
		}
	}
	// Four crashes of one task in a row are rare, so a job that fails should be too.
	if failed > schedules/200 {
		t.Errorf("%d of %d jobs failed", failed, schedules)
	}
	t.Logf("%d of %d jobs ran out of attempts", failed, schedules)
}

// seeded names the seed in a failure.
type seeded struct {
	testing.TB
	seed uint64
}

func (s seeded) Fatalf(format string, args ...any) {
	s.Helper()
	s.TB.Fatalf("seed %d: %s", s.seed, fmt.Sprintf(format, args...))
}

func largeJob(t testing.TB) *world {
	w := newWorld(t, 1, []int{99_000, 1000})
	for i := range 1000 {
		w.join(fmt.Sprint("n", i), 4)
	}
	for i := range 10 {
		w.after(time.Duration(i+1)*4*time.Second, func() { w.crash(fmt.Sprint("n", i)) })
	}
	w.run()
	return w
}

func TestLargeJob(t *testing.T) {
	if w := largeJob(t); w.failed || w.started > 105_000 {
		t.Errorf("failed: %v, after %d attempts at 100,000 tasks", w.failed, w.started)
	}
}

func BenchmarkLargeJob(b *testing.B) {
	for b.Loop() {
		largeJob(b)
	}
}
