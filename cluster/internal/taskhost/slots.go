package taskhost

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// slots shares a node among users, and each user's part among their jobs.
//
// Each job's coordinator sends as many attempts as the node has slots. A free slot goes to the user who
// has the fewest, or of two with as many, to the one who was served longer ago. Among that user's jobs
// it goes to the one that has the fewest. So coordinators need not agree on anything, a user gains
// nothing by splitting work into many jobs, and no slot idles while any job has work.
type slots struct {
	mu      sync.Mutex
	size    int
	free    int
	byOwner map[string]int // slots in use
	byJob   map[string]int
	served  map[string]int // by owner: the number of their latest grant
	grants  int
	waiting []*waiter // oldest first
}

type slotHolder struct{ owner, job string }

type waiter struct {
	slotHolder
	granted chan struct{}
}

func newSlots(size int) *slots {
	return &slots{size: size, free: size, byOwner: map[string]int{}, byJob: map[string]int{}, served: map[string]int{}}
}

func (s *slots) acquire(ctx context.Context, holder slotHolder) error {
	w := &waiter{holder, make(chan struct{})}
	s.mu.Lock()
	s.waiting = append(s.waiting, w)
	s.grant()
	s.mu.Unlock()
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	stillWaiting := s.dequeue(w)
	s.mu.Unlock()
	if !stillWaiting {
		s.release(holder)
	}
	return ctx.Err()
}

func (s *slots) dequeue(w *waiter) bool {
	at := slices.Index(s.waiting, w)
	if at >= 0 {
		s.waiting = slices.Delete(s.waiting, at, at+1)
	}
	return at >= 0
}

func (s *slots) release(holder slotHolder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byOwner[holder.owner]--
	s.byJob[holder.job]--
	if s.byJob[holder.job] == 0 {
		delete(s.byJob, holder.job)
	}
	s.free++
	s.grant()
}

func (s *slots) grant() {
	for s.free > 0 && len(s.waiting) > 0 {
		w := slices.MinFunc(s.waiting, s.compare)
		s.dequeue(w)
		s.free--
		s.byOwner[w.owner]++
		s.byJob[w.job]++
		s.grants++
		s.served[w.owner] = s.grants
		close(w.granted)
	}
}

func (s *slots) compare(a, b *waiter) int {
	return cmp.Or(
		s.byOwner[a.owner]-s.byOwner[b.owner],
		s.served[a.owner]-s.served[b.owner],
		s.byJob[a.job]-s.byJob[b.job],
	)
}

func (s *slots) inUse() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size - s.free
}
