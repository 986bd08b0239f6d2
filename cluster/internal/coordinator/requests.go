package coordinator

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
)

// clientGoneTicks is how long a client that the job needs may be silent.
const clientGoneTicks = 20

var errClientGone = errors.New("the job needs its client, which has gone")

// requests is what a coordinator has asked of its client, and is waiting for.
//
// The client polls. Requests are numbered, and each poll names the last that the client has seen, so an
// answer that is lost is simply given again. A request stays open until the client replies or its sender
// gives up. Each answer lists the open ones, and the client abandons any other.
type requests struct {
	mu      sync.Mutex
	count   int
	open    []*request
	added   chan struct{} // closed at the next request
	polled  bool
	silence int // ticks since the last poll
}

type request struct {
	wire.ClientRequest
	result chan error
}

// send waits for the client's reply to a request.
func (r *requests) send(ctx context.Context, what wire.ClientRequest) error {
	sent := &request{what, make(chan error, 1)}
	r.mu.Lock()
	r.count++
	sent.Number = r.count
	r.open = append(r.open, sent)
	if r.added != nil {
		close(r.added)
		r.added = nil
	}
	r.mu.Unlock()
	defer r.take(sent.Number)
	select {
	case err := <-sent.result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// take closes a request, and returns it if it was open.
func (r *requests) take(number int) *request {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.IndexFunc(r.open, func(open *request) bool { return open.Number == number })
	if at < 0 {
		return nil
	}
	taken := r.open[at]
	r.open = slices.Delete(r.open, at, at+1)
	return taken
}

// poll returns the requests after a number, and a channel that is closed when there are more.
func (r *requests) poll(after int) (fresh []wire.ClientRequest, open []int, added <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.silence, r.polled = 0, true
	for _, request := range r.open {
		open = append(open, request.Number)
		if request.Number > after {
			fresh = append(fresh, request.ClientRequest)
		}
	}
	if r.added == nil {
		r.added = make(chan struct{})
	}
	return fresh, open, r.added
}

func (r *requests) hasClient() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.polled
}

// watchClient counts a tick of the client's silence, and stops a job that cannot do without it.
func (c *coordinator) watchClient() (silence int) {
	r := &c.requests
	r.mu.Lock()
	defer r.mu.Unlock()
	r.silence++
	needed := !c.Submission.Shared() || len(r.open) > 0
	if needed && r.silence > clientGoneTicks {
		c.stop(errClientGone)
	}
	return r.silence
}

func (s *Service) follow(ctx context.Context, request wire.FollowRequest) (wire.Update, error) {
	c := s.coordinator(request.Job)
	if c == nil || c.Term != request.Term {
		return wire.Update{Gone: true}, nil
	}
	fresh, _, added := c.requests.poll(request.After)
	if len(fresh) == 0 {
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
	nodes := c.leased()
	update := wire.Update{Status: c.status(), Nodes: nodes[:min(len(nodes), wire.MaxFallbacks)], Detachable: c.detached.Load()}
	update.Requests, update.Open, _ = c.requests.poll(request.After)
	return update, nil
}

func (s *Service) reply(_ context.Context, reply wire.ClientReply) (wire.None, error) {
	c := s.coordinator(reply.Job)
	if c == nil || c.Term != reply.Term {
		return wire.None{}, nil
	}
	var err error
	if reply.Error != "" {
		err = errors.New(reply.Error)
	}
	if request := c.requests.take(reply.Number); request != nil {
		request.result <- err
	}
	return wire.None{}, nil
}
