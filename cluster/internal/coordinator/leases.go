package coordinator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
)

// node is one on which the coordinator holds a lease.
type node struct {
	member.Member
	slotMemory int64
	stop       context.CancelFunc // ends the sending of hints
	wake       chan struct{}      // says that there are hints

	// The coordinator's mutex guards these.
	draining bool
	hints    wire.Hints
}

func (n *node) join(driver *job.Driver) { driver.Join(n.Name, n.Slots, n.slotMemory) }

// leaseLoop connects term.Leases, which makes every decision, to the network and the driver. One
// goroutine owns it. Each call to a node runs in another, and hands its outcome back as an event.
type leaseLoop struct {
	*coordinator
	leases  *term.Leases
	events  chan func()
	blobs   []string
	answers map[string]wire.Registration // from its arrival until the Join that it leads to
	logged  map[string]int               // how much of the log each standby has
}

// holdLeases runs until the term is over.
func (c *coordinator) holdLeases() {
	l := &leaseLoop{
		coordinator: c, leases: term.NewLeases(c.Term, c.Lost), events: make(chan func()),
		blobs:   slices.Collect(maps.Keys(c.Submission.Blobs)),
		answers: map[string]wire.Registration{}, logged: map[string]int{},
	}
	ticker := time.NewTicker(term.Tick)
	defer ticker.Stop()
	l.tick()
	for {
		l.publish()
		for _, action := range l.leases.Actions() {
			l.perform(action)
		}
		select {
		case <-ticker.C:
			l.tick()
		case event := <-l.events:
			event()
		case <-c.ctx.Done():
			return
		}
	}
}

func (l *leaseLoop) tick() { l.leases.Tick(l.service.liveNames()) }

// publish copies what other goroutines need to know.
func (l *leaseLoop) publish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.standbys = l.leases.Standbys()
	l.awaitsStandby = l.leases.AwaitsStandby()
}

// call runs request in the background, and then in the loop the function that it returns.
func (l *leaseLoop) call(request func() (outcome func())) {
	l.background.Go(func() {
		outcome := request()
		if l.ctx.Err() != nil {
			return // the call failed only because the term is over
		}
		select {
		case l.events <- outcome:
		case <-l.ctx.Done():
		}
	})
}

func (l *leaseLoop) perform(action term.Action) {
	switch action.Kind {
	case term.Register:
		l.register(action.Node)
	case term.Renew:
		l.renew(action.Node)
	case term.Appoint:
		l.appoint(action.Node, action.Rank)
	case term.Join:
		l.join(action.Node)
	case term.Drain:
		l.drain(action.Node)
	case term.Leave:
		l.leave(action.Node, action.Err)
	case term.Ready:
		close(l.ready)
	case term.Stop:
		err := action.Err
		if errors.Is(err, term.ErrAlone) {
			err = fmt.Errorf("node %s can reach no node, not even itself: check its --advertise and its --dir", l.service.Name)
		}
		l.stop(err)
	}
}

func (l *leaseLoop) answer(name string, grant term.Grant, err error) {
	if err != nil {
		l.leases.Missed(name, err)
	} else {
		l.leases.Granted(name, grant)
	}
}

func (l *leaseLoop) register(name string) {
	request := wire.RegisterRequest{Job: l.id, Term: l.Term, Blobs: l.blobs, Reuse: l.Submission.Reuse}
	l.call(func() func() {
		registration, err := wire.Register.Call(l.ctx, l.service.RPC, name, request)
		return func() {
			l.answers[name] = registration
			l.answer(name, registration.Grant, err)
		}
	})
}

func (l *leaseLoop) renew(name string) {
	request := wire.RenewRequest{Job: l.id, Term: l.Term, Lost: l.lost}
	logged := l.logged[name]
	if slices.Contains(l.standbys, name) {
		request.Log, logged = l.log.since(logged)
	}
	l.call(func() func() {
		grant, err := wire.Renew.Call(l.ctx, l.service.RPC, name, request)
		return func() {
			if err == nil && request.Log != nil {
				l.logged[name] = logged
			}
			l.answer(name, grant, err)
		}
	})
}

func (l *leaseLoop) appoint(name string, rank int) {
	if !l.Submission.Shared() { // there is no plan to send, so this needs no call
		l.call(func() func() { return func() { l.leases.Appointed(rank, true) } })
		return
	}
	state := wire.StandbyState{Job: l.id, Term: l.Term, Rank: rank, Submission: l.Submission}
	l.call(func() func() {
		_, err := wire.Standby.Call(l.ctx, l.service.RPC, name, state)
		return func() { l.leases.Appointed(rank, err == nil) }
	})
}

func (l *leaseLoop) join(name string) {
	registration := l.answers[name]
	delete(l.answers, name)
	ctx, stop := context.WithCancel(l.ctx)
	n := &node{Member: registration.Self, slotMemory: registration.SlotMemory, stop: stop, wake: make(chan struct{}, 1)}
	n.Name = name
	l.background.Go(func() { l.sendHints(ctx, n) })
	l.log.inherit(registration.Log)

	l.mu.Lock()
	l.nodes[name] = n
	l.lost = l.leases.Lost()
	l.noteStored(name, registration.Stored)
	for _, hash := range registration.Blobs {
		l.addHolder(hash, name)
		if u := l.uploads[hash]; u != nil && !l.requests.hasClient() {
			u.cancel() // after a takeover there may be no client to wait for
		}
	}
	driver := l.driver.Load()
	if driver == nil {
		l.adopt(registration.Held)
	}
	l.mu.Unlock()
	if driver != nil {
		n.join(driver)
	}
}

// adopt keeps the attempts that a node finished in earlier terms. The caller holds the mutex.
func (c *coordinator) adopt(held []wire.Held) {
	collected := map[string]bool{}
	for _, f := range c.Submission.Done {
		collected[f.Attempt] = true
	}
	for _, h := range held {
		c.log.succeeded(h.Finished.Attempt)
		if !h.ToClient || collected[h.Finished.Attempt] {
			c.restore = append(c.restore, h.Finished)
		}
	}
}

func (l *leaseLoop) drain(name string) {
	l.mu.Lock()
	l.nodes[name].draining = true
	driver := l.driver.Load()
	l.mu.Unlock()
	if driver != nil {
		driver.Drain(name)
	}
}

func (l *leaseLoop) leave(name string, why error) {
	l.service.Log.Warn("gave up a node", "job", l.id, "peer", name, "error", why)
	l.service.Metrics.PeersLost.Inc()
	delete(l.logged, name)
	l.mu.Lock()
	l.nodes[name].stop()
	delete(l.nodes, name)
	l.lost = l.leases.Lost()
	driver := l.driver.Load()
	l.mu.Unlock()
	if driver != nil {
		driver.Leave(name)
	}
}

// leased returns the nodes that the job can use, by name.
func (c *coordinator) leased() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.nodes))
}
