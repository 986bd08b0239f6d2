package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
	"wasmr/host/job"
	"wasmr/host/report"
)

var (
	errSuperseded = errors.New("another coordinator has taken over")
	errClientGone = errors.New("the job needs its client, which has gone")
)

// coordinator drives one job for one term. It is the job's Executor.
type coordinator struct {
	node        *Node
	id          string
	term        wire.Term
	predecessor string
	submission  *wire.Submission
	decided     *report.Report // from a predecessor that began to commit
	ctx         context.Context
	stop        context.CancelCauseFunc
	helpers     sync.WaitGroup
	errands     errands
	detached    atomic.Bool      // the job can do without its client
	briefing    sync.Mutex       // held while a successor is chosen
	store       commit.Committer // if the output is shared

	driver atomic.Pointer[job.Driver] // set once the nodes have said what they hold
	done   chan struct{}
	final  *report.Report // nil if another term goes on with the job; read after done

	mu      sync.Mutex
	links   map[string]*link // also those still being made
	lost    map[string]bool
	restore []job.Finished
	holders map[string][]string // by hash
	uploads map[string]*upload  // by hash
	homes   map[[2]int][]string // by stage and round: who collects the partitions, in turn
}

func (n *Node) submit(_ context.Context, submission wire.Submission) (wire.Term, error) {
	if submission.Plan == nil || submission.Plan.Manifest == nil {
		return wire.Term{}, errors.New("the submission has no plan")
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	switch h := n.hosted[submission.Plan.ID]; {
	case slices.Contains(n.ended, submission.Plan.ID):
		return wire.Term{}, nil
	case h != nil && h.term.After(submission.Lost):
		return h.term, nil
	case n.draining():
		return wire.Term{}, fmt.Errorf("node %s is draining", n.name)
	}
	return n.coordinate(&submission, submission.Lost)
}

// coordinate begins the term after a lost one. The caller holds the node's mutex.
func (n *Node) coordinate(submission *wire.Submission, lost wire.Term) (wire.Term, error) {
	id, term := submission.Plan.ID, wire.Term{Epoch: lost.Epoch + 1, Coordinator: n.name}
	h, err := n.host(id, term)
	if err != nil {
		return term, err
	}
	c := &coordinator{
		node: n, id: id, term: term, predecessor: lost.Coordinator, submission: submission, decided: h.decided,
		done: make(chan struct{}), links: map[string]*link{}, lost: map[string]bool{}, restore: slices.Clone(submission.Done),
		holders: map[string][]string{}, uploads: map[string]*upload{}, homes: map[[2]int][]string{},
	}
	c.ctx, c.stop = context.WithCancelCause(n.ctx)
	n.coordinators[id] = c
	if term.Epoch > 1 {
		n.metrics.takeovers.Add(1)
	}
	n.log.Info("coordinating", "job", id, "name", submission.Plan.Name, "epoch", term.Epoch)
	n.tasks.Go(c.run)
	return term, nil
}

func (c *coordinator) active() bool {
	select {
	case <-c.done:
		return false
	default:
		return true
	}
}

func (c *coordinator) status() report.Status {
	if driver := c.driver.Load(); driver != nil {
		return driver.Status()
	}
	plan := c.submission.Plan
	return report.Status{ID: c.id, Name: plan.Name, State: report.Running, Started: plan.Started, Output: plan.Output, Coordinator: c.node.name}
}

func (c *coordinator) report() *report.Report {
	if driver := c.driver.Load(); driver != nil {
		return driver.Report()
	}
	return &report.Report{Status: c.status()}
}

func (c *coordinator) run() {
	defer close(c.done)
	err := c.drive()
	superseded := errors.Is(err, errSuperseded) || err != nil && c.node.ctx.Err() != nil
	linked := c.linked()
	c.stop(errSuperseded)
	c.helpers.Wait()
	if superseded {
		c.node.log.Info("no longer coordinating", "job", c.id, "epoch", c.term.Epoch)
		c.closeStore(false)
		return
	}
	c.conclude(err, linked)
}

// conclude ends a job whose term has run its course.
func (c *coordinator) conclude(err error, linked []string) {
	n, rep := c.node, c.report()
	if err == nil && c.driver.Load() == nil && c.decided != nil {
		rep = c.decided
	}
	rep.Conclude(err)
	rep.Coordinator = n.name
	n.log.Info("job ended", "job", c.id, "state", rep.State, "error", rep.Error)
	switch rep.State {
	case report.Succeeded:
		n.metrics.jobsSucceeded.Add(1)
	case report.Failed:
		n.metrics.jobsFailed.Add(1)
	}
	_, byUser := errors.AsType[stopped](err)
	ending := wire.Ending{Job: c.id, Term: c.term, Final: err == nil || byUser, Report: rep}
	_, _ = n.end(n.ctx, ending)
	// Successors must hear at once, or they would take the silence for a death.
	n.tasks.Go(func() { c.announce(ending, linked) })
	// A node that this one has lost may be going on with the job, and needs what is in the store.
	c.closeStore(byUser || err != nil && len(c.lost) == 0)
	// A client that was only cut off or suspended may come back and have the job taken up again.
	if !errors.Is(err, errClientGone) || c.submission.Shared() {
		c.final = rep
	}
}

// announce tells every node that the term has ended. One that does not hear drops the job in time.
func (c *coordinator) announce(ending wire.Ending, linked []string) {
	n := c.node
	names := slices.DeleteFunc(linked, func(name string) bool { return name == n.name })
	for _, m := range n.members.Live() {
		if m.Name != n.name && !slices.Contains(names, m.Name) {
			names = append(names, m.Name)
		}
	}
	var calls sync.WaitGroup
	for i, name := range names {
		ending := ending
		if i >= keepers {
			ending.Report = nil
		}
		calls.Go(func() { _, _ = wire.End.Call(n.ctx, n.rpc, name, ending) })
	}
	calls.Wait()
}

func (c *coordinator) drive() error {
	c.enlistAll()
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	config := job.DriverConfig{Executor: c, Coordinator: c.node.name, Speculate: true, KeepStages: true, Commit: c.commitOnClient}
	if c.term.Epoch > 1 {
		// Two coordinators across a partition may have the same epoch.
		config.Tag = fmt.Sprintf("-e%d%s", c.term.Epoch, token()[:4])
	}
	if c.submission.Shared() {
		if committed, err := c.openStore(); committed || err != nil {
			return errors.Join(err, context.Cause(c.ctx))
		}
		config.Commit = c.commitToStore
	}
	driver := c.newDriver(config)
	if c.submission.Detach {
		c.helpers.Go(c.detach)
	}
	return driver.Run(c.ctx)
}

// newDriver makes the job's driver, with the nodes that have enlisted so far and what they hold.
func (c *coordinator) newDriver(config job.DriverConfig) *job.Driver {
	c.mu.Lock()
	defer c.mu.Unlock()
	config.Restore = c.restore
	driver := job.NewDriver(c.submission.Plan, config)
	for _, l := range c.links {
		if l.enlisted {
			l.join(driver)
		}
	}
	c.driver.Store(driver) // only now, as a driver that others can reach takes its mutex before this one
	return driver
}
