// Package coordinator is the half of a node that drives jobs. A coordinator runs one job for one term:
// it holds leases on the nodes, is the Executor of the job's driver, and asks the job's client for
// what only that can do. The Service holds a node's coordinators, and answers questions about jobs.
package coordinator

import (
	"context"
	"log/slog"
	"sync"

	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/metrics"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
)

// Host is the task host of the same node, which keeps the record of each job's term.
type Host interface {
	End(wire.EndRequest)
	Resign(job string, t term.Term)
}

// History has the reports of jobs that have ended.
type History interface {
	Jobs(ctx context.Context) ([]report.Status, error)
	Report(ctx context.Context, id string) (*report.Report, error)
}

// Config connects a Service to the rest of its node.
type Config struct {
	Name    string
	Live    func() []member.Member // the nodes that gossip has not given up, this one included
	Host    Host
	History History
	Dir     string // scratch space
	RPC     *peer.Client
	Metrics *metrics.Set
	Log     *slog.Logger
}

// rememberTicks is how long a coordinator that has stopped waits for its client to ask how the job ended.
const rememberTicks = 120

// Service is a node's coordinators.
type Service struct {
	Config
	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	mu    sync.Mutex
	byJob map[string]*coordinator // that of the latest term here
}

// New returns a service with no jobs. Its owner must call Tick every term.Tick.
func New(config Config) *Service {
	s := &Service{Config: config, byJob: map[string]*coordinator{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// Route adds the service's endpoints to a server.
func (s *Service) Route(server *peer.Server) {
	wire.Follow.Handle(server, s.follow)
	wire.Reply.Handle(server, s.reply)
	wire.GetRuns.Stream(server, s.sendRuns)
	wire.Jobs.Handle(server, s.Jobs)
	wire.Report.Handle(server, s.Report)
	wire.Cancel.Handle(server, s.cancel)
}

// Start starts a coordinator, and returns at once. When ctx ends, it stops and leaves the job to others.
func (s *Service) Start(ctx context.Context, assignment wire.Assignment) {
	c := newCoordinator(ctx, s, assignment)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byJob[c.id] = c
	s.background.Go(c.run)
}

// Tick acts on the silence of clients.
func (s *Service) Tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, c := range s.byJob {
		silence := c.watchClient()
		if silence > rememberTicks && !c.active() {
			delete(s.byJob, id)
		}
	}
}

// Close waits for the coordinators, whose contexts the caller must have ended.
func (s *Service) Close() {
	s.stop()
	s.background.Wait()
}

// Active counts the jobs that the node is coordinating.
func (s *Service) Active() int { return len(s.activeCoordinators()) }

func (s *Service) coordinator(id string) *coordinator {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byJob[id]
}

func (s *Service) activeCoordinators() (active []*coordinator) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.byJob {
		if c.active() {
			active = append(active, c)
		}
	}
	return active
}
