package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
)

// link is a coordinator's lease on one node. Gossip finds nodes, but the lease says whether a job
// can use one: it notices a death sooner, and tests the very path that the job's requests take.
type link struct {
	name  string
	hints chan struct{} // signals that pending has something

	// The coordinator's mutex guards these, though self does not change once enlisted is set.
	enlisted bool
	self     member.Member
	rank     int
	pending  wire.Hints
}

func (l *link) draining() bool { return l.self.State == member.Draining }

func (l *link) join(driver *job.Driver) {
	driver.Join(l.name, l.self.Slots, l.self.Memory/int64(max(l.self.Slots, 1))) // even if it drains, since what it holds is of use
	if l.draining() {
		driver.Drain(l.name)
	}
}

// enlistAll links the nodes that are up, and keeps linking those that come later. It waits for the
// first ones briefly: long enough to learn what they hold, but not for one that is dead.
func (c *coordinator) enlistAll() {
	answered := make(chan struct{})
	first := c.linkNew()
	c.helpers.Go(func() { first.Wait(); close(answered) })
	c.helpers.Go(func() {
		for alone := 0; wire.Sleep(c.ctx, beat); c.linkNew() {
			if alone++; len(c.linked()) > 0 {
				alone = 0
			} else if alone > giveUpAlone {
				c.stop(fmt.Errorf("node %s can enlist no node, not even itself: check its --advertise and its --dir", c.node.name))
			}
		}
	})
	wait := time.Second
	if c.term.Epoch > 1 {
		wait = 2 * time.Second
	}
	select {
	case <-answered:
	case <-time.After(wait):
	case <-c.ctx.Done():
	}
}

// linkNew returns a group that is done when each new link has been granted or has failed.
func (c *coordinator) linkNew() *sync.WaitGroup {
	var tried sync.WaitGroup
	c.mu.Lock()
	defer c.mu.Unlock()
	names := slices.Collect(maps.Keys(c.lost)) // these may be back before gossip knows
	for _, m := range c.node.members.Live() {
		names = append(names, m.Name)
	}
	for _, name := range names {
		if c.links[name] == nil {
			l := &link{name: name, hints: make(chan struct{}, 1)}
			c.links[name] = l
			done := func() {}
			if name != c.predecessor || name == c.node.name { // a lost coordinator is not worth waiting for
				tried.Add(1)
				done = sync.OnceFunc(tried.Done)
			}
			c.helpers.Go(func() { c.keep(l, done) })
		}
	}
	return &tried
}

// keep holds a lease for as long as the node answers.
func (c *coordinator) keep(l *link, tried func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	defer tried()
	defer c.unlink(l)
	lease := wire.Lease{Job: c.id, Term: c.term, Blobs: slices.Collect(maps.Keys(c.submission.Blobs))}
	first, err := wire.Enlist.Call(ctx, c.node.rpc, l.name, lease)
	if err != nil || !c.obeyed(first) {
		return
	}
	if driver := c.enlisted(l, first); driver != nil {
		l.join(driver)
	}
	tried()
	c.helpers.Go(func() { c.sendHints(ctx, l) })
	c.helpers.Go(func() { c.appoint(ctx, l) })
	err = c.renew(ctx, l, first)
	if c.ctx.Err() != nil {
		return
	}
	c.node.log.Warn("gave up a node", "job", c.id, "peer", l.name, "error", err)
	c.node.metrics.peersLost.Add(1)
	c.mu.Lock()
	c.lost[l.name], l.enlisted = true, false
	driver := c.driver.Load()
	c.mu.Unlock()
	if driver != nil {
		driver.Leave(l.name)
	}
}

func (c *coordinator) obeyed(grant wire.Grant) bool {
	if grant.Term.Coordinator == "" { // this node missed the end, and must not take the job up once more
		_, _ = c.node.end(c.ctx, wire.Ending{Job: c.id, Final: true})
	}
	if grant.Term != c.term {
		c.stop(errSuperseded)
	}
	return grant.Term == c.term
}

// enlisted takes in what a node holds, and returns the driver if that has begun without it.
func (c *coordinator) enlisted(l *link, grant wire.Grant) *job.Driver {
	c.mu.Lock()
	defer c.mu.Unlock()
	l.enlisted, l.self = true, grant.Self
	delete(c.lost, l.name)
	for _, hash := range grant.Blobs {
		c.addHolder(hash, l.name)
		if u := c.uploads[hash]; u != nil {
			u.cancel() // there may be no client to wait for
		}
	}
	if driver := c.driver.Load(); driver != nil {
		return driver
	}
	collected := map[string]bool{}
	for _, f := range c.submission.Done {
		collected[f.Attempt] = true
	}
	for _, held := range grant.Held {
		if !held.ToClient || collected[held.Finished.Attempt] {
			c.restore = append(c.restore, held.Finished)
		}
	}
	return nil
}

func (c *coordinator) unlink(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.links, l.name)
}

// renew returns when the node is lost.
func (c *coordinator) renew(ctx context.Context, l *link, grant wire.Grant) error {
	incarnation := grant.Incarnation
	for misses := 0; ; {
		if driver := c.driver.Load(); driver != nil && grant.Self.State == member.Draining {
			driver.Drain(l.name)
		}
		if misses == 0 && !wire.Sleep(ctx, beat) {
			return ctx.Err()
		}
		next, err := wire.Renew.Call(ctx, c.node.rpc, l.name, c.lease())
		switch {
		case err == nil && !c.obeyed(next):
			return errSuperseded
		case err == nil && next.Incarnation != incarnation:
			return errors.New("it has lost the job's files")
		case err == nil:
			grant, misses = next, 0
		default:
			if misses++; misses == wire.Misses {
				return err
			}
		}
	}
}

func (c *coordinator) lease() wire.Lease {
	c.mu.Lock()
	defer c.mu.Unlock()
	return wire.Lease{Job: c.id, Term: c.term, Lost: slices.Collect(maps.Keys(c.lost))}
}

// linked returns the nodes that the job can use, by name.
func (c *coordinator) linked() []string { return c.linkedIf(func(*link) bool { return true }) }

func (c *coordinator) linkedIf(wanted func(*link) bool) (names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, l := range c.links {
		if l.enlisted && wanted(l) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
