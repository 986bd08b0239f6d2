package cluster

import (
	"context"
	"slices"
	"sync"
)

// slots shares a node between jobs. Each job's coordinator sends as many attempts as the node has
// slots, and a free slot goes to the job that has the fewest, so coordinators need not agree on
// anything and no slot idles while any job has work.
type slots struct {
	mu      sync.Mutex
	free    int
	used    map[string]int // by job
	waiting []*waiter      // oldest first
}

type waiter struct {
	job     string
	granted chan struct{}
}

func newSlots(count int) *slots { return &slots{free: count, used: map[string]int{}} }

func (s *slots) acquire(ctx context.Context, job string) error {
	w := &waiter{job, make(chan struct{})}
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
	at := slices.Index(s.waiting, w)
	if at >= 0 {
		s.waiting = slices.Delete(s.waiting, at, at+1)
	}
	s.mu.Unlock()
	if at < 0 {
		s.release(job)
	}
	return ctx.Err()
}

func (s *slots) release(job string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used[job]--; s.used[job] == 0 {
		delete(s.used, job)
	}
	s.free++
	s.grant()
}

func (s *slots) grant() {
	for ; s.free > 0 && len(s.waiting) > 0; s.free-- {
		w := slices.MinFunc(s.waiting, func(a, b *waiter) int { return s.used[a.job] - s.used[b.job] })
		s.waiting = slices.DeleteFunc(s.waiting, func(other *waiter) bool { return other == w })
		s.used[w.job]++
		close(w.granted)
	}
}

func (s *slots) inUse() (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range s.used {
		count += n
	}
	return count
}
