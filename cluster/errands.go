package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
)

// errands is what a coordinator has asked of its client, and is waiting for.
type errands struct {
	mu      sync.Mutex
	count   int
	asked   bool
	open    []*errand
	added   chan struct{} // closed at the next one
	silence int           // beats since the client last asked
}

type errand struct {
	wire.Errand
	result chan error
}

// send waits until the client has done an errand.
func (e *errands) send(ctx context.Context, what wire.Errand) error {
	sent := &errand{what, make(chan error, 1)}
	e.mu.Lock()
	e.count++
	sent.Number = e.count
	e.open = append(e.open, sent)
	if e.added != nil {
		close(e.added)
		e.added = nil
	}
	e.mu.Unlock()
	defer e.take(sent.Number)
	select {
	case err := <-sent.result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (e *errands) take(number int) *errand {
	e.mu.Lock()
	defer e.mu.Unlock()
	at := slices.IndexFunc(e.open, func(open *errand) bool { return open.Number == number })
	if at < 0 {
		return nil
	}
	taken := e.open[at]
	e.open = slices.Delete(e.open, at, at+1)
	return taken
}

// after returns the errands after a number, and a channel that is closed when there are more.
func (e *errands) after(number int) (fresh []wire.Errand, open []int, added <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.silence, e.asked = 0, true
	for _, errand := range e.open {
		if open = append(open, errand.Number); errand.Number > number {
			fresh = append(fresh, errand.Errand)
		}
	}
	if e.added == nil {
		e.added = make(chan struct{})
	}
	return fresh, open, e.added
}

func (e *errands) hasClient() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.asked
}

// watchClient counts a beat of the client's silence, and stops a job that cannot do without it.
func (c *coordinator) watchClient() (silence int) {
	e := &c.errands
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.silence++; e.silence > clientGoneAt && (!c.submission.Shared() || len(e.open) > 0) {
		c.stop(errClientGone)
	}
	return e.silence
}

func (n *Node) follow(ctx context.Context, following wire.Following) (wire.Update, error) {
	c := n.coordinator(following.Job)
	if c == nil || c.term != following.Term {
		return wire.Update{Gone: true}, nil
	}
	if fresh, _, added := c.errands.after(following.After); len(fresh) == 0 {
		select {
		case <-added:
		case <-c.done:
		case <-time.After(job.WatchEvery):
		case <-ctx.Done():
		}
	}
	if !c.active() {
		return wire.Update{Gone: c.final == nil, Report: c.final}, nil
	}
	update := wire.Update{Status: c.status(), Nodes: c.linked(), Detachable: c.detached.Load()}
	update.Errands, update.Open, _ = c.errands.after(following.After)
	return update, nil
}

func (n *Node) settle(_ context.Context, s wire.Settlement) (wire.None, error) {
	if c := n.coordinator(s.Job); c != nil && c.term == s.Term {
		if errand := c.errands.take(s.Number); errand != nil && s.Error != "" {
			errand.result <- errors.New(s.Error)
		} else if errand != nil {
			errand.result <- nil
		}
	}
	return wire.None{}, nil
}
