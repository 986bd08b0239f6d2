package schedule

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"
	"time"
)

// An attempt gets a rival once it has run for minStraggle and for slowdown times what its size
// predicts, if a fresh start would still finish first.
const (
	minStraggle    = 2 * time.Second
	slowdown       = 1.5
	speculateEvery = 250 * time.Millisecond
)

// queue is a heap of fresh tasks: the oldest phase first, and in it the largest task.
// A task is in the common queue and in that of each
// node near it, and is left behind in the others when one gives it out.
type queue []*taskState

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(t any)   { *q = append(*q, t.(*taskState)) }

func (q queue) Less(i, j int) bool {
	a, b := q[i], q[j]
	return cmp.Or(cmp.Compare(a.phase.id, b.phase.id), cmp.Compare(b.Size, a.Size), cmp.Compare(a.id, b.id)) < 0
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

func (s *Scheduler) enqueue(t *taskState) {
	t.queued = true
	heap.Push(&s.fresh, t)
	for _, name := range t.Near {
		heap.Push(&s.node(name).near, t)
	}
}

// take returns the first task of a queue that can run now, or nil.
func (s *Scheduler) take(q *queue) *taskState {
	for q.Len() > 0 {
		t := heap.Pop(q).(*taskState)
		if !t.queued {
			continue
		}
		t.queued = false
		if s.ready(t) {
			return t
		}
		s.blocked = append(s.blocked, t)
	}
	return nil
}

func (s *Scheduler) assign() {
	s.assignAgain()
	if len(s.fresh) > 0 {
		s.deal(func(n *node) *queue { return &n.near })
		s.deal(func(*node) *queue { return &s.fresh })
		s.assignAgain() // the fresh tasks may have asked for reruns
	}
	if s.config.Speculate && len(s.free) > 0 && s.now-s.speculated >= speculateEvery {
		s.speculated = s.now
		s.speculate()
	}
}

func (s *Scheduler) pruneFree() {
	s.free = slices.DeleteFunc(s.free, func(n *node) bool {
		n.listed = n.hasRoom()
		return !n.listed
	})
}

// deal gives out tasks one to a node in turn, so that a small phase spreads over the nodes.
func (s *Scheduler) deal(from func(*node) *queue) {
	for dealt := true; dealt; {
		dealt = false
		s.pruneFree()
		for _, n := range s.free {
			if t := s.take(from(n)); t != nil {
				s.start(t, n, false)
				dealt = true
			}
		}
	}
}

func (s *Scheduler) assignAgain() {
	if len(s.again) == 0 {
		return
	}
	var waiting []*taskState
	s.pruneFree()
	for len(s.again) > 0 && len(s.free) > 0 {
		t := s.again[0]
		s.again = s.again[1:]
		if t.state != wanted {
			continue
		}
		if !s.ready(t) {
			s.blocked = append(s.blocked, t)
		} else if n := s.pick(t); n != nil {
			s.start(t, n, false)
			s.pruneFree()
		} else {
			waiting = append(waiting, t)
		}
	}
	if len(waiting) > 0 {
		s.again = append(waiting, s.again...)
	}
}

// pick chooses a free node for a task that has run before. It would rather wait for a node on which
// the task has not failed than return to one on which it has.
func (s *Scheduler) pick(t *taskState) *node {
	wantsLarger := t.outgrew > 0 && s.hasLarger(t)
	wantsUntried := !wantsLarger && len(t.failedOn) > 0 && s.untried(t)
	var best *node
	for _, n := range s.free {
		switch {
		case !n.hasRoom():
		case wantsLarger && n.memory <= t.outgrew:
		case wantsUntried && slices.Contains(t.failedOn, n):
		case len(t.running) > 0 && t.running[0].node == n: // a rival runs elsewhere
		case slices.Contains(t.Near, n.name):
			return n
		case best == nil || len(n.running) < len(best.running):
			best = n
		}
	}
	return best
}

func (s *Scheduler) start(t *taskState, n *node, speculative bool) {
	a := &attempt{id: s.next, task: t, node: n, started: s.now}
	s.next++
	s.attempts[a.id] = a
	t.running = append(t.running, a)
	n.running = append(n.running, a)
	s.actions = append(s.actions, Action{
		Kind: Start, Task: t.id, Attempt: a.id, Node: n.name,
		Speculative: speculative, Local: slices.Contains(t.Near, n.name),
	})
}

// speculate uses slots that nothing else wants.
func (s *Scheduler) speculate() {
	s.pruneFree()
	if len(s.free) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(s.attempts)) {
		a := s.attempts[id]
		if t := a.task; !a.killed && len(t.running) == 1 && t.failures == 0 && s.straggles(a) && s.ready(t) {
			if n := s.pick(t); n != nil {
				s.start(t, n, true)
			}
		}
	}
}

func (s *Scheduler) straggles(a *attempt) bool {
	p := a.task.phase
	elapsed := s.now - a.started
	if p.size == 0 || elapsed < minStraggle {
		return false
	}
	expected := float64(p.spent) / float64(p.size) * float64(max(a.task.Size, 1))
	// An attempt that has read everything can still hang, so it never counts as quite finished.
	done := min(max(a.fraction, 0.01), 0.9)
	remaining := float64(elapsed) * (1 - done) / done
	return float64(elapsed) > slowdown*expected && remaining > expected
}
