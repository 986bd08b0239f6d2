package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"wasmr/cluster/internal/blob"
	"wasmr/cluster/internal/coordinator"
	"wasmr/cluster/internal/metrics"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/taskhost"
	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
	"wasmr/host/report/history"
	"wasmr/internal/build"
	"wasmr/internal/usage"
)

// Config describes a node. The zero value is a node of its own on a free loopback port.
type Config struct {
	Listen    string   // HOST:PORT; gossip is on the next port
	Advertise string   // the host that others reach it by, if not that of Listen
	Join      []string // HOST:PORT; a host's name stands for all its addresses, and is looked up again
	Monitor   string   // [HOST:]PORT for health and metrics over plain HTTP; if empty, none
	Secret    *Secret  // if nil, the user's secret for loopback
	Version   string   // shown to people

	Dir        string // if empty, a temporary one
	CacheDir   string // for compiled plugins; if empty, the user's
	BlobQuota  int64
	ReuseQuota int64    // for the results that each user's jobs keep
	URLs       []string // prefixes under which it reads http:// and https:// input itself
	DataRoots  []string
	Slots      int
	Memory     int64

	Log *slog.Logger

	build string // in place of build.ID, for tests
}

// Node is a running node: a task host and its coordinators behind one server, and a part in the gossip.
type Node struct {
	config  Config
	name    string
	id      string
	address *net.TCPAddr
	secret  Secret
	log     *slog.Logger
	metrics *metrics.Set

	scratch string
	roots   taskhost.Roots
	history history.Store
	blobs   *blob.Cache
	pool    taskhost.Workers

	listener     net.Listener
	members      gossip
	rpc          *peer.Client
	server       *peer.Server
	host         *taskhost.Host
	coordinators *coordinator.Service

	cleanups []func() // run last to first
}

// gossip is a *member.List, except in a simulation.
type gossip interface {
	Self() Member
	Members() []Member
	Live() []Member
	Update(func(*Member))
	Join(addr string) error
	Joined() bool
}

// Start starts a node. The error is a *usage.Error if the configuration is at fault.
func Start(config Config) (*Node, error) {
	config.build = cmp.Or(config.build, build.ID())
	n := &Node{config: config, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), metrics: metrics.New()}
	for _, step := range []func() error{n.chooseAddress, n.openDir, n.startWorkers, n.openRoots, n.listen, n.serve, n.serveMonitor, n.join} {
		if err := step(); err != nil {
			n.Close()
			return nil, err
		}
	}
	n.log.Info("listening", "address", n.name, "id", n.id, "slots", n.pool.Slots(), "memory", n.pool.Memory(), "version", config.Version)
	return n, nil
}

func (n *Node) onClose(cleanup func()) { n.cleanups = append(n.cleanups, cleanup) }

// openRoots checks the places that the node may read for jobs.
func (n *Node) openRoots() (err error) {
	if err := peer.Prefixes(n.config.URLs).Check("http", "https"); err != nil {
		return usage.Errorf("--allow-url: %v", err)
	}
	n.roots, err = taskhost.OpenRoots(n.config.DataRoots)
	if err != nil {
		return usage.Errorf("--data-root: %v", err)
	}
	return nil
}

func (n *Node) version() peer.Version {
	return peer.Version{Name: n.config.Version, Build: n.config.build}
}

func (n *Node) serve() error {
	n.assemble(peer.NewClient(n.secret.Credential(), n.version()))
	go func() { _ = n.server.Serve(n.listener) }() // it ends only when closed
	return nil
}

// assemble puts the node's two halves together, and starts its clock.
func (n *Node) assemble(rpc *peer.Client) {
	n.rpc = rpc
	n.host = taskhost.New(taskhost.Config{
		Self: n.members.Self, Dir: n.scratch, Roots: n.roots, Blobs: n.blobs, Workers: n.pool,
		URLs: n.config.URLs, ResultsDir: filepath.Join(n.config.Dir, resultsDir), ReuseQuota: n.config.ReuseQuota,
		RPC: n.rpc, Metrics: n.metrics, Log: n.log, Record: n.record,
		Coordinate: func(ctx context.Context, a wire.Assignment) { n.coordinators.Start(ctx, a) },
	})
	n.coordinators = coordinator.New(coordinator.Config{
		Name: n.name, Live: n.members.Live, Host: n.host, History: n.history, Dir: n.scratch,
		RPC: n.rpc, Metrics: n.metrics, Log: n.log,
	})
	n.addGauges()

	n.server = peer.NewServer(n.name, n.secret, n.version(), n.monitorPages(n.serveReadiness), n.log)
	wire.Nodes.Handle(n.server, func(context.Context, wire.None) ([]Member, error) { return n.Peers(), nil })
	n.host.Route(n.server)
	n.coordinators.Route(n.server)

	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { n.tick(ctx) })
	n.onClose(func() {
		stop()
		n.server.Close()
		n.host.Stop()
		n.coordinators.Close()
		n.host.Wait()
		running.Wait()
		n.rpc.Close()
	})
}

// tick is the node's clock. A ticker drops the ticks that a frozen process has missed.
func (n *Node) tick(ctx context.Context) {
	ticker := time.NewTicker(term.Tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		running := n.host.SlotsInUse()
		n.members.Update(func(m *Member) { m.Running = running })
		n.host.Tick()
		n.coordinators.Tick()
	}
}

// record keeps the report of a job that has ended.
func (n *Node) record(rep *report.Report) {
	kept := *rep
	if rep.Failure != nil {
		failure := *rep.Failure
		failure.Replay = nil // only the client has the files that it names
		kept.Failure = &failure
	}
	if err := n.history.NewEntry(rep.ID).Finish(&kept, history.Settings{}); err != nil {
		n.log.Warn("cannot keep a job's report", "job", rep.ID, "error", err)
	}
}

// randomName returns 8 random letters and digits.
func randomName() string { return strings.ToLower(rand.Text()[:8]) }

// Addr is the node's name, and the address that --cluster and --join take.
func (n *Node) Addr() string { return n.name }

// Peers returns all known nodes, this one included.
func (n *Node) Peers() []Member { return n.members.Members() }

// Client returns a client of the node's cluster.
func (n *Node) Client() *Client {
	return Dial([]string{n.name}, n.secret.Credential(), n.config.Version)
}

// Jobs returns the cluster's recent jobs, newest first.
func (n *Node) Jobs(ctx context.Context) ([]report.Status, error) {
	return n.coordinators.Jobs(ctx, wire.Query{})
}

// Report returns all that the cluster knows of a job, or nil if that is nothing.
func (n *Node) Report(ctx context.Context, id string) (*report.Report, error) {
	return n.coordinators.Report(ctx, wire.Query{Job: id})
}

// Drain takes no new work, and returns when leaving would cost nothing, or when ctx ends.
func (n *Node) Drain(ctx context.Context) {
	n.log.Info("draining")
	n.members.Update(func(m *Member) { m.State = Draining })
	n.host.Drain()
	for n.needed() {
		if !wire.Sleep(ctx, term.Tick/10) {
			n.log.Warn("leaving before its jobs have ended; they will redo what is lost")
			return
		}
	}
}

// needed reports whether the node is running an attempt, or has a part in a job that others can finish.
func (n *Node) needed() bool {
	others := slices.ContainsFunc(n.members.Live(), func(m Member) bool { return m.State == Up })
	running, holding := n.host.Load()
	return running || others && (holding || n.coordinators.Active() > 0)
}

// Close stops the node at once. Its jobs go on elsewhere, as after a crash.
func (n *Node) Close() {
	for _, cleanup := range slices.Backward(n.cleanups) {
		cleanup()
	}
	n.cleanups = nil
}
