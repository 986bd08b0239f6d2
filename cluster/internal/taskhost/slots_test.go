package taskhost

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
)

// grantOrder queues attempts, given as OWNER/JOB, and returns the order in which they get slots if the
// oldest attempt always ends first.
func grantOrder(t *testing.T, size int, queue string) (order string) {
	synctest.Test(t, func(t *testing.T) {
		s := newSlots(size)
		names := strings.Fields(queue)
		granted := make(chan slotHolder, len(names))
		for _, name := range names {
			owner, _, _ := strings.Cut(name, "/")
			go func() {
				if holder := (slotHolder{owner, name}); s.acquire(t.Context(), holder) == nil {
					granted <- holder
				}
			}()
			synctest.Wait()
		}
		for range names {
			holder := <-granted
			order += holder.job + " "
			s.release(holder)
			synctest.Wait()
		}
	})
	return strings.TrimSpace(order)
}

func TestSlotsAreSharedAmongUsersAndThenAmongTheirJobs(t *testing.T) {
	for _, c := range []struct {
		size        int
		queue, want string
	}{
		{2, "/big /big /big /small /small", "/big /big /small /big /small"},
		{1, "ana/1 ana/2 ana/3 ana/4 bo/1 bo/1", "ana/1 bo/1 ana/2 bo/1 ana/3 ana/4"},
		{2, "ana/1 ana/2 ana/3 ana/4 bo/1 bo/1", "ana/1 ana/2 bo/1 ana/3 bo/1 ana/4"},
	} {
		if got := grantOrder(t, c.size, c.queue); got != c.want {
			t.Errorf("%d slots went to %s, want %s", c.size, got, c.want)
		}
	}
}

func TestAnAttemptThatStopsWaitingTakesNoSlot(t *testing.T) {
	s := newSlots(1)
	ctx, cancel := context.WithCancel(t.Context())
	first := s.acquire(ctx, slotHolder{job: "a"})
	cancel()
	second := s.acquire(ctx, slotHolder{job: "b"})
	s.release(slotHolder{job: "a"})
	if first != nil || second == nil || s.inUse() != 0 {
		t.Errorf("got %v and %v, with %d slots in use", first, second, s.inUse())
	}
}
