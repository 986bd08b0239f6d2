package coordinator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
	"wasmr/host/job"
	"wasmr/host/plan"
	"wasmr/host/report"
)

// coordinator drives one job for one term.
//
// The driver calls the coordinator while it holds its own mutex. So the order of locks is the driver's,
// then mu, then those of the parts below, and nothing calls the driver while it holds mu.
type coordinator struct {
	service *Service
	id      string
	wire.Assignment

	ctx        context.Context
	stop       context.CancelCauseFunc
	background sync.WaitGroup // all ends with ctx

	ready  chan struct{}              // closed once the first nodes have said what they hold
	driver atomic.Pointer[job.Driver] // set after that
	done   chan struct{}
	final  *report.Report // nil if another term goes on with the job; read after done

	store       commit.Committer // if the output is shared
	commitNotes []string
	requests    requests
	detached    atomic.Bool // the job can do without its client
	runLists    runLists
	log         attemptLog
	turns       chan struct{} // of attempts whose input the client is sending

	mu            sync.Mutex
	nodes         map[string]*node // those on which it holds a lease
	lost          []string
	standbys      []string
	awaitsStandby bool
	restore       []job.Finished           // what earlier terms left
	holders       map[string][]string      // of each blob, by hash
	uploads       map[string]*upload       // by hash
	stored        map[plan.Digest][]string // who has the result of a task from an earlier job, by key
	resumable     map[string]bool          // the tasks whose results the nodes keep for a later run
	homes         map[round]*homes
}

func newCoordinator(ctx context.Context, s *Service, assignment wire.Assignment) *coordinator {
	c := &coordinator{
		service: s, id: assignment.Submission.Plan.ID, Assignment: assignment,
		ready: make(chan struct{}), done: make(chan struct{}), turns: make(chan struct{}, uploadingAttempts),
		nodes: map[string]*node{}, restore: slices.Clone(assignment.Submission.Done),
		holders: map[string][]string{}, uploads: map[string]*upload{}, homes: map[round]*homes{},
		stored: map[plan.Digest][]string{}, resumable: map[string]bool{},
	}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	return c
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
		status := driver.Status()
		status.TotalAttempts = c.log.started()
		return status
	}
	status := c.Submission.Status()
	status.Coordinator = c.service.Name
	return status
}

func (c *coordinator) report() *report.Report {
	rep := &report.Report{Status: c.status()}
	if driver := c.driver.Load(); driver != nil {
		rep = driver.Report()
	}
	c.log.addTo(rep, c.Term)
	return rep
}

func (c *coordinator) run() {
	defer close(c.done)
	s := c.service
	s.Log.Info("coordinating", "job", c.id, "name", c.Submission.Plan.Name, "epoch", c.Term.Epoch)
	if c.Term.Epoch > 1 {
		s.Metrics.Takeovers.Inc()
	}
	err := c.drive()
	c.stop(term.ErrSuperseded)
	c.background.Wait()
	switch {
	case errors.Is(err, term.ErrEnded):
		// This node missed the end, and must not take the job up once more.
		s.Host.End(wire.EndRequest{Job: c.id, Final: true})
	case errors.Is(err, term.ErrSuperseded):
		s.Host.Resign(c.id, c.Term)
	default:
		c.conclude(err)
		return
	}
	s.Log.Info("no longer coordinating", "job", c.id, "epoch", c.Term.Epoch)
	c.closeStore(false)
}

// drive runs the job until it has an outcome, or the term is over.
func (c *coordinator) drive() error {
	c.background.Go(c.holdLeases)
	select {
	case <-c.ready:
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	}
	c.log.begin(c.Term, c.Lost)
	config := job.DriverConfig{Executor: c, Coordinator: c.service.Name, Speculate: true, KeepStages: true, Commit: c.commitOnClient}
	if c.Term.Epoch > 1 {
		// Two coordinators across a partition may have the same epoch.
		config.Tag = fmt.Sprintf("-e%d%s", c.Term.Epoch, strings.ToLower(rand.Text()[:4]))
	}
	if c.Submission.Shared() {
		committed, err := c.openStore()
		if err != nil && c.ctx.Err() != nil {
			return context.Cause(c.ctx)
		}
		if committed || err != nil {
			return err
		}
		config.Commit = c.commitToStore
	}
	driver := c.newDriver(config)
	if c.Submission.Detach {
		c.background.Go(c.detach)
	}
	return driver.Run(c.ctx)
}

// newDriver makes the job's driver, with the nodes that have registered so far and what they hold. It
// may call the driver under mu, because nobody else can reach the driver yet.
func (c *coordinator) newDriver(config job.DriverConfig) *job.Driver {
	c.mu.Lock()
	defer c.mu.Unlock()
	config.Restore, c.restore = c.restore, nil
	driver := job.NewDriver(c.Submission.Plan, config)
	for _, n := range c.nodes {
		n.join(driver)
		if n.draining {
			driver.Drain(n.Name)
		}
	}
	c.driver.Store(driver)
	return driver
}

// conclude ends a job whose term has run its course. Nothing runs in the background any more.
func (c *coordinator) conclude(err error) {
	s := c.service
	rep := c.report()
	if err == nil && c.driver.Load() == nil && c.Decided != nil {
		decided := *c.Decided
		decided.Takeovers = rep.Takeovers
		rep = &decided
	}
	rep.Conclude(err)
	rep.Notes = slices.Concat(rep.Notes, c.commitNotes)
	rep.Coordinator = s.Name
	s.Log.Info("job ended", "job", c.id, "state", rep.State, "error", rep.Error)
	switch rep.State {
	case report.Succeeded:
		s.Metrics.JobsSucceeded.Inc()
	case report.Failed:
		s.Metrics.JobsFailed.Inc()
	}
	_, byUser := errors.AsType[stopped](err)
	end := wire.EndRequest{Job: c.id, Term: c.Term, Final: err == nil || byUser, Report: rep}
	if reuse := c.Submission.Reuse; err != nil && reuse.Point != "" && !isClosedPipe(err) {
		end.Resumable, rep.Resumable = true, len(c.resumable)
	}
	s.Host.End(end)
	// Standbys must hear before the clean-up, or they would take the silence for a death.
	s.background.Go(func() { c.announce(end) })
	// A node that this one has lost may be going on with the job, and needs what is in the store.
	c.closeStore(byUser || err != nil && len(c.lost) == 0)
	// A client that was only cut off or suspended may come back and have the job taken up again.
	if !errors.Is(err, errClientGone) || c.Submission.Shared() {
		c.final = rep
	}
}

// isClosedPipe reports whether the reader of the client's stdout has gone, so that nobody would resume
// the job. The client's errors arrive as text.
func isClosedPipe(err error) bool { return strings.Contains(err.Error(), commit.ErrClosedPipe.Error()) }

// announce tells every node that the term has ended, and gives a few of them the report to keep. One
// that does not hear drops the job in time.
func (c *coordinator) announce(end wire.EndRequest) {
	s := c.service
	told := map[string]bool{s.Name: true}
	var calls sync.WaitGroup
	for _, name := range slices.Concat(c.leased(), s.liveNames()) {
		if told[name] {
			continue
		}
		request := end
		if len(told) > term.Standbys {
			request.Report = nil
		}
		told[name] = true
		calls.Go(func() { _, _ = wire.End.Call(s.ctx, s.RPC, name, request) })
	}
	calls.Wait()
}

func (s *Service) liveNames() (names []string) {
	for _, m := range s.Live() {
		names = append(names, m.Name)
	}
	return names
}
