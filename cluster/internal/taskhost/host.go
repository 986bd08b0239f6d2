// Package taskhost is the half of a node that works for coordinators: it grants leases, runs attempts,
// and keeps and serves their files.
//
// All that a job has on a node lies in one directory, which lasts as long as the job's entry in the
// term.Table. A request that touches the directory holds the job with Host.use, and the directory is
// deleted only once no request does. No path in a request is used as it stands: it must name a blob, a
// file in the job's directory, or a place that the node and the job's user are both allowed to read.
package taskhost

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"wasmr/cluster/internal/blob"
	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/metrics"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
	"wasmr/host/task"
)

// Workers runs attempts whose input is all on this machine.
type Workers interface {
	Run(ctx context.Context, spec *task.Spec, progress func(task.Progress)) (*task.Result, error)
	Slots() int
	Memory() int64
	SlotMemory() int64
}

// Config connects a Host to the rest of its node.
type Config struct {
	Self    func() member.Member
	Dir     string // for the files of jobs; on the file system of Blobs
	Roots   Roots
	URLs    peer.Prefixes // under which it reads http:// and https:// input
	Blobs   *blob.Cache
	Workers Workers
	RPC     *peer.Client
	Metrics *metrics.Set
	Log     *slog.Logger

	ResultsDir string // for the results of tasks that outlast their job; on the same file system
	ReuseQuota int64  // for each user; 0 is the default

	// Coordinate starts a coordinator, which must stop when ctx ends. It is called under the Host's
	// mutex, so it may neither block nor call the Host.
	Coordinate func(ctx context.Context, assignment wire.Assignment)
	// Record keeps the report of a job that has ended.
	Record func(*report.Report)
}

// Host is a node's task host.
type Host struct {
	config Config
	name   string
	slots  *slots

	ctx        context.Context
	stop       context.CancelCauseFunc
	background sync.WaitGroup

	mu    sync.Mutex // taken before that of a job
	table *term.Table
	jobs  map[string]*jobState
}

// New returns a host with no jobs. Its owner must call Tick every term.Tick.
func New(config Config) *Host {
	self := config.Self()
	h := &Host{
		config: config, name: self.Name, slots: newSlots(config.Workers.Slots()),
		table: term.NewTable(self.Name, self.Boot), jobs: map[string]*jobState{},
	}
	h.ctx, h.stop = context.WithCancelCause(context.Background())
	return h
}

// Route adds the host's endpoints to a server.
func (h *Host) Route(s *peer.Server) {
	wire.Submit.Handle(s, h.submit)
	wire.Register.Handle(s, h.register)
	wire.Renew.Handle(s, h.renew)
	wire.Standby.Handle(s, h.standBy)
	wire.End.Handle(s, func(_ context.Context, request wire.EndRequest) (wire.None, error) {
		h.End(request)
		return wire.None{}, nil
	})

	wire.Run.Stream(s, h.run)
	wire.Hint.Handle(s, h.hint)
	wire.GetFiles.Stream(s, h.sendFiles)
	wire.GetSegments.Stream(s, h.sendSegments)
	wire.GetResult.Stream(s, h.sendResult)

	wire.FetchBlobs.Handle(s, h.fetchBlobs)
	wire.PutBlob.Stream(s, h.putBlob)
	wire.GetBlob.Stream(s, h.sendBlob)

	wire.URLs.Handle(s, func(context.Context, wire.None) (peer.Prefixes, error) { return h.config.URLs, nil })
	wire.List.Handle(s, h.list)
	wire.Cut.Handle(s, h.cut)
	wire.GetPiece.Stream(s, h.sendPiece)
}

// use returns a job's state. Its files last until the caller calls release.
func (h *Host) use(id string) (*jobState, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	j := h.jobs[id]
	if j == nil {
		return nil, fmt.Errorf("node %s has nothing of job %s", h.name, id)
	}
	j.users.Add(1)
	return j, nil
}

// drop ends a job's use of the node. The caller holds the host's mutex.
func (h *Host) drop(j *jobState) {
	delete(h.jobs, j.id)
	j.stop(term.ErrSuperseded)
	resumable := j.current.resumable
	h.background.Go(func() {
		j.users.Wait()
		h.closeResults(j, resumable)
		if err := os.RemoveAll(j.dir); err != nil {
			h.config.Log.Warn("cannot free scratch space", "job", j.id, "error", err)
		}
	})
}

// SlotsInUse counts the attempts that are running.
func (h *Host) SlotsInUse() int { return h.slots.inUse() }

// Load reports whether the host has an attempt under way, and whether it holds the output of one.
func (h *Host) Load() (running, holding bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, j := range h.jobs {
		j.mu.Lock()
		running = running || len(j.running) > 0
		holding = holding || len(j.held) > 0
		j.mu.Unlock()
	}
	return running, holding
}

// Stop ends all work, coordinators included, and takes no more.
func (h *Host) Stop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stop(term.ErrSuperseded) // so its coordinators leave their jobs to others
	for _, j := range h.jobs {
		h.drop(j)
	}
}

// Wait returns once a host that has been stopped has deleted its jobs' files.
func (h *Host) Wait() { h.background.Wait() }
