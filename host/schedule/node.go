package schedule

import (
	"slices"
	"time"
)

// A node on which this many tasks have failed gets no more for avoidFor, while there are others.
const (
	strikeLimit = 3
	avoidFor    = time.Minute
)

type node struct {
	name     string
	slots    int   // 0 while it is dead or unknown
	memory   int64 // for each slot
	draining bool
	running  []*attempt
	holds    []*taskState // may also list outputs that it no longer holds
	near     queue
	listed   bool // in Scheduler.free
	strikes  int
	avoided  bool
	until    time.Duration
}

func (n *node) usable() bool  { return n.slots > 0 && !n.draining && !n.avoided }
func (n *node) hasRoom() bool { return n.usable() && len(n.running) < n.slots }

func (s *Scheduler) node(name string) *node {
	n := s.nodes[name]
	if n == nil {
		n = &node{name: name}
		s.nodes[name] = n
	}
	return n
}

// Join adds a node, or changes its number of slots, which must be positive. memory is that of one slot.
func (s *Scheduler) Join(name string, slots int, memory int64) {
	n := s.node(name)
	if n.slots == 0 {
		s.live = append(s.live, n)
	}
	n.slots, n.memory, n.draining = slots, memory, false
	s.offer(n)
}

// Drain gives a node no more attempts. Those that it has run on, and its outputs stay readable.
func (s *Scheduler) Drain(name string) { s.node(name).draining = true }

// Leave removes a node with all that it runs and holds. Whatever is heard of its attempts later is
// ignored, so a node that was only slow cannot do harm.
func (s *Scheduler) Leave(name string) {
	n := s.node(name)
	n.slots = 0
	s.live = without(s.live, n)
	for _, a := range slices.Clone(n.running) {
		if !a.killed {
			s.actions = append(s.actions, Action{Kind: Kill, Task: a.task.id, Attempt: a.id})
		}
		s.Ended(a.id)
	}
	for _, t := range n.holds {
		if t.state == held && t.holder == n {
			s.lose(t)
		}
	}
	n.holds = nil
}

func (s *Scheduler) offer(n *node) {
	if !n.listed && n.hasRoom() {
		n.listed = true
		s.free = append(s.free, n)
	}
}

// blame notes that a task failed on a node. One bad task is only one strike.
func (s *Scheduler) blame(n *node, t *taskState) {
	if slices.Contains(t.failedOn, n) {
		return
	}
	t.failedOn = append(t.failedOn, n)
	n.strikes++
	if n.strikes >= strikeLimit && !n.avoided {
		n.avoided, n.until = true, s.now+avoidFor
		s.avoided = append(s.avoided, n)
	}
}

// forgive gives avoided nodes one more chance when their time is up, or when no other is left.
func (s *Scheduler) forgive() {
	if len(s.avoided) == 0 {
		return
	}
	others := slices.ContainsFunc(s.live, (*node).usable)
	s.avoided = slices.DeleteFunc(s.avoided, func(n *node) bool {
		if others && s.now < n.until {
			return false
		}
		n.avoided, n.strikes = false, strikeLimit-1
		s.offer(n)
		return true
	})
}

// untried reports whether there is a usable node on which a task has not failed.
func (s *Scheduler) untried(t *taskState) bool {
	return slices.ContainsFunc(s.live, func(n *node) bool { return n.usable() && !slices.Contains(t.failedOn, n) })
}

// hasLarger reports whether a usable node has more memory than any in which a task ran out.
func (s *Scheduler) hasLarger(t *taskState) bool {
	return slices.ContainsFunc(s.live, func(n *node) bool { return n.usable() && n.memory > t.outgrew })
}

func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
