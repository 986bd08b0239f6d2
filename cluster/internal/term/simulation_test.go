package term

import (
	"container/heap"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// world runs both machines on many nodes, in virtual time, over a network that delays, loses, repeats
// and reorders calls. It has one job, whose work is a number of ticks. All chance comes from one seed.
type world struct {
	t      *testing.T
	random *rand.Rand
	now    time.Duration
	queue  events
	nodes  []*node
	byName map[string]*node
	names  []string

	maxDelay time.Duration
	loss     float64
	work     int // ticks that a term needs before it can commit

	terms, leaves int
	committed     bool // the store has taken a commit
}

const job = "job"

type event struct {
	at  time.Duration
	run func()
}

type events []event

func (e events) Len() int           { return len(e) }
func (e events) Less(i, j int) bool { return e[i].at < e[j].at }
func (e events) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)        { *e = append(*e, x.(event)) }

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

func newWorld(t *testing.T, seed uint64, size int) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), byName: map[string]*node{}, maxDelay: 20 * time.Millisecond}
	for i := range size {
		n := &node{world: w, name: fmt.Sprintf("n%04d", i)}
		w.nodes, w.names, w.byName[n.name] = append(w.nodes, n), append(w.names, n.name), n
		n.boot()
	}
	return w
}

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(limit)))
}

func (w *world) after(d time.Duration, run func()) { heap.Push(&w.queue, event{w.now + d, run}) }

func (w *world) runFor(d time.Duration) {
	end := w.now + d
	for len(w.queue) > 0 && w.queue[0].at <= end {
		e := heap.Pop(&w.queue).(event)
		w.now = e.at
		e.run()
	}
	w.now = end
}

func (w *world) coordinators() (running []*node) {
	for _, n := range w.nodes {
		if n.table != nil && n.leases != nil {
			running = append(running, n)
		}
	}
	return running
}

type node struct {
	*world
	name        string
	boots       int
	side        int // of a partition
	frozenUntil time.Duration

	table  *Table // nil while it is down
	obeyed Term
	leases *Leases // while it coordinates
	joined map[string]bool
	left   int // ticks of work; negative until Ready
}

func (n *node) boot() {
	n.boots++
	n.table, n.leases, n.obeyed = NewTable(n.name, fmt.Sprint(n.boots)), nil, Term{}
	n.do(n.upTo(Tick), n.tick)
}

// do runs something on the node after a delay, or once it has thawed, unless it has restarted by then.
func (n *node) do(delay time.Duration, run func()) {
	table := n.table
	n.after(delay, func() {
		switch {
		case table == nil || n.table != table:
		case n.now < n.frozenUntil:
			n.do(n.frozenUntil-n.now+n.upTo(time.Millisecond), run)
		default:
			run()
			n.settle()
		}
	})
}

func (n *node) tick() {
	n.do(Tick, n.tick)
	n.table.Tick()
	n.settle()
	if n.leases == nil {
		return
	}
	n.leases.Tick(n.names)
	if n.left > 0 && len(n.joined) > 0 {
		n.left--
	}
	if n.left == 0 {
		n.committed = true
		term := n.leases.term
		n.table.End(job, term, true)
		for _, other := range n.nodes {
			n.send(other, func() { other.table.End(job, term, true) })
		}
	}
}

// send delivers a message once, twice or never.
func (n *node) send(to *node, arrive func()) {
	if to != n && (to.side != n.side || n.random.Float64() < n.loss) {
		return
	}
	to.do(n.upTo(n.maxDelay), arrive)
	if n.random.Float64() < n.loss {
		to.do(n.upTo(20*n.maxDelay), arrive)
	}
}

// call asks a node something for the current term, and reports the first of an answer and a timeout.
func (n *node) call(name string, ask func(*Table) Grant, outcome func(Grant, error)) {
	leases, to, open := n.leases, n.byName[name], true
	finish := func(grant Grant, err error) {
		if open && n.leases == leases {
			open = false
			outcome(grant, err)
		}
	}
	n.do(CallTimeout, func() { finish(Grant{}, errors.New("timeout")) })
	n.send(to, func() {
		grant := ask(to.table)
		to.send(n, func() { finish(grant, nil) })
	})
}

// settle carries out all that the node's machines ask for, and checks what they must never ask.
func (n *node) settle() {
	for _, effect := range n.table.Effects() {
		switch effect.Kind {
		case Obey:
			if !effect.Term.After(n.obeyed) {
				n.t.Fatalf("%s went from term %v to %v", n.name, n.obeyed, effect.Term)
			}
			n.obeyed, n.leases = effect.Term, nil
		case Coordinate:
			if effect.Term != n.obeyed || !effect.Term.After(effect.Lost) || effect.Term.Coordinator != n.name {
				n.t.Fatalf("%s obeys %v, and begins %v after %v", n.name, n.obeyed, effect.Term, effect.Lost)
			}
			n.terms++
			n.leases, n.joined, n.left = NewLeases(effect.Term, effect.Lost), map[string]bool{}, -1
			n.leases.Tick(n.names)
		case Drop:
			n.obeyed, n.leases = Term{}, nil
		}
	}
	if leases := n.leases; leases != nil {
		for _, action := range leases.Actions() {
			n.perform(leases, action)
		}
	}
}

func (n *node) perform(leases *Leases, action Action) {
	name, term := action.Node, leases.term
	answer := func(grant Grant, err error) {
		if err != nil {
			leases.Missed(name, err)
		} else {
			leases.Granted(name, grant)
		}
	}
	needsLease := action.Kind == Renew || action.Kind == Appoint || action.Kind == Drain || action.Kind == Leave
	if n.leases != leases || name != "" && n.joined[name] != needsLease {
		n.t.Fatalf("%s is told %+v, with these nodes joined: %v", n.name, action, n.joined)
	}
	switch action.Kind {
	case Register:
		n.call(name, func(t *Table) Grant { return t.Register(job, term) }, answer)
	case Renew:
		n.call(name, func(t *Table) Grant { return t.Renew(job, term) }, answer)
	case Appoint:
		n.call(name, func(t *Table) Grant {
			t.Appoint(job, term, action.Rank)
			return t.grant(job)
		}, func(grant Grant, _ error) { leases.Appointed(action.Rank, grant.Term == term) })
	case Join:
		n.joined[name] = true
	case Leave:
		n.leaves++
		delete(n.joined, name)
	case Ready:
		n.left = n.work
	case Stop:
		n.leases = nil
		n.table.Resign(job, term)
		if errors.Is(action.Err, ErrEnded) {
			n.table.End(job, term, true)
			n.settle()
		}
	}
}

func (n *node) submit(lost Term) {
	if _, err := n.table.Submit(job, lost); err != nil {
		n.t.Fatal(err)
	}
	n.settle()
}

// strike brings about one fault, which mends itself within 15 s.
func (w *world) strike() {
	victim := w.nodes[w.random.IntN(len(w.nodes))]
	if running := w.coordinators(); len(running) > 0 && w.random.IntN(2) == 0 {
		victim = running[0]
	}
	lasts := w.upTo(15 * time.Second)
	switch w.random.IntN(4) {
	case 0:
		victim.table = nil
		w.after(lasts, victim.boot)
	case 1:
		victim.frozenUntil = w.now + lasts
	case 2:
		for _, n := range w.nodes {
			n.side = w.random.IntN(2)
		}
		w.after(lasts, func() {
			for _, n := range w.nodes {
				n.side = 0
			}
		})
	case 3:
		if victim.table != nil {
			victim.table.Drain()
		}
		w.after(lasts, victim.boot)
	}
}

// canGoOn reports whether some node coordinates the job, or stands by to.
func (w *world) canGoOn() bool {
	for _, n := range w.nodes {
		if e := n.table.jobs[job]; e != nil && (e.coordinating || e.rank > 0) {
			return true
		}
	}
	return false
}

func (w *world) expectOneCoordinatorThenAnEnd() {
	running := w.coordinators()
	if len(running) != 1 || len(running[0].joined) != len(w.nodes) || len(running[0].leases.Standbys()) != min(Standbys, len(w.nodes)-1) {
		w.t.Fatalf("%d coordinators, or one that lacks nodes or standbys", len(running))
	}
	terms := w.terms
	w.runFor(time.Duration(w.work+2) * Tick)
	if !w.committed || w.terms != terms {
		w.t.Fatalf("committed: %v, after %d more terms", w.committed, w.terms-terms)
	}
	for _, n := range w.nodes {
		if len(n.table.jobs) > 0 {
			w.t.Fatalf("%s still has the job", n.name)
		}
	}
}

func TestSlowCallsAloneCostNoTermAndNoNode(t *testing.T) {
	for seed := range uint64(100) {
		w := newWorld(t, seed, 4)
		w.work, w.maxDelay = 100, CallTimeout*4/10
		w.nodes[0].submit(Term{})
		w.runFor(30 * time.Second)
		if w.terms != 1 || w.leaves != 0 {
			t.Fatalf("seed %d: %d terms, and %d nodes given up", seed, w.terms, w.leaves)
		}
		w.expectOneCoordinatorThenAnEnd()
	}
}

func TestAFrozenCoordinatorBlamesNobody(t *testing.T) {
	w := newWorld(t, 1, 3)
	w.work = 100
	w.nodes[0].submit(Term{})
	w.runFor(2 * time.Second)
	for _, n := range w.nodes { // as when one machine that runs them all is suspended
		n.frozenUntil = w.now + time.Hour
	}
	w.runFor(time.Hour + 10*time.Second)
	if w.terms != 1 || w.leaves != 0 {
		t.Fatalf("%d terms, and %d nodes given up", w.terms, w.leaves)
	}
	w.expectOneCoordinatorThenAnEnd()
}

func TestAfterAnyFaultsOneCoordinatorRemains(t *testing.T) {
	const seeds = 2000
	var takeovers, orphans int
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed, 2+int(seed%6))
			w.work, w.loss, w.maxDelay = 200, w.random.Float64()/5, time.Millisecond+w.upTo(time.Second)
			w.nodes[0].submit(Term{})
			for range 1 + w.random.IntN(6) {
				w.runFor(w.upTo(8 * time.Second))
				w.strike()
			}
			w.runFor(15 * time.Second)
			w.loss, w.maxDelay = 0, 20*time.Millisecond
			w.runFor(25 * time.Second)
			if !w.canGoOn() { // the coordinator was lost with all its standbys, so it takes a client
				orphans++
				var lost Term
				for _, n := range w.nodes {
					if n.obeyed.After(lost) {
						lost = n.obeyed
					}
				}
				w.nodes[0].submit(lost)
				w.runFor(5 * time.Second)
			}
			takeovers += w.terms - 1
			w.expectOneCoordinatorThenAnEnd()
		})
	}
	t.Logf("%d takeovers; %d jobs needed a client", takeovers, orphans)
	if takeovers < seeds/2 || orphans > seeds/4 {
		t.Errorf("%d takeovers, and %d jobs lost all their standbys", takeovers, orphans)
	}
}

// A standby that missed the end takes over once, learns of the end from the first node that it asks,
// and never tries again.
func TestAStandbyThatMissedTheEndLearnsOfIt(t *testing.T) {
	w := newWorld(t, 1, 3)
	w.work = 10
	w.nodes[0].submit(Term{})
	w.runFor(4 * time.Second)
	w.nodes[1].side = 1
	w.runFor(3 * time.Second)
	w.nodes[1].side = 0
	w.runFor(time.Minute)
	grant, _ := w.nodes[1].table.Submit(job, Term{})
	if !w.committed || w.terms != 2 || !grant.Ended {
		t.Errorf("committed: %v, after %d terms; the standby says %+v", w.committed, w.terms, grant)
	}
}

func TestAThousandNodesOutliveTheirCoordinatorAndFirstStandby(t *testing.T) {
	w := newWorld(t, 1, 1000)
	w.work = 40
	first := w.nodes[500]
	first.submit(Term{})
	w.runFor(2 * time.Second)
	dead := []*node{first, w.byName[first.leases.Standbys()[0]]}
	for _, n := range dead {
		n.table = nil
	}
	w.runFor(8 * time.Second)
	if w.terms != 2 {
		t.Fatalf("%d terms", w.terms)
	}
	for _, n := range dead {
		n.boot()
	}
	w.runFor(5 * time.Second)
	w.expectOneCoordinatorThenAnEnd()
}
