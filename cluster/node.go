// Package cluster is a node: it runs attempts for any job, and coordinates those submitted to it.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-sockaddr"

	"wasmr/cluster/blob"
	"wasmr/cluster/client"
	"wasmr/cluster/member"
	"wasmr/cluster/peer"
	"wasmr/cluster/wire"
	"wasmr/host/history"
	"wasmr/host/job"
	"wasmr/host/worker"
)

// DefaultBlobQuota is how much input a node caches.
const DefaultBlobQuota = 10 << 30

// Config describes a node. The zero value is a node of its own on a free loopback port.
type Config struct {
	Listen    string // HOST:PORT; gossip is on the next port
	Advertise string // the host that others reach it by, if not that of Listen
	Join      []string
	Secret    *peer.Secret // if nil, the user's secret for loopback
	Version   string

	Dir       string // if empty, a temporary one
	CacheDir  string // for compiled plugins; if empty, the user's
	BlobQuota int64
	DataRoots []string
	Slots     int
	Memory    int64

	Log *slog.Logger
}

// Node is a running node.
type Node struct {
	name    string
	address *net.TCPAddr
	config  Config
	secret  peer.Secret
	log     *slog.Logger
	scratch string
	roots   []string
	history history.Store
	blobs   *blob.Cache
	pool    *worker.Pool
	slots   *slots
	rpc     *peer.Client
	server  *peer.Server
	members *member.List
	metrics metrics

	ctx      context.Context
	stop     context.CancelFunc
	tasks    sync.WaitGroup
	cleanups []func()

	mu           sync.Mutex
	hosted       map[string]*hosted
	coordinators map[string]*coordinator
	ended        []string // jobs that no term may take up again, oldest first
}

// Start starts a node. The error is a *job.UsageError if the configuration is at fault.
func Start(config Config) (_ *Node, err error) {
	n := &Node{
		config: config, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
		hosted: map[string]*hosted{}, coordinators: map[string]*coordinator{},
	}
	n.ctx, n.stop = context.WithCancel(context.Background())
	for _, step := range []func() error{n.chooseAddress, n.openDir, n.openRoots, n.listen, n.join} {
		if err := step(); err != nil {
			n.Close()
			return nil, err
		}
	}
	n.tasks.Go(n.watch)
	n.log.Info("listening", "address", n.name, "slots", n.pool.Slots(), "version", config.Version)
	return n, nil
}

func (n *Node) onClose(cleanup func()) { n.cleanups = append(n.cleanups, cleanup) }

func (n *Node) openDir() (err error) {
	dir := n.config.Dir
	if dir == "" {
		parent, remove, err := job.TempDir("")
		if err != nil {
			return err
		}
		n.onClose(remove)
		dir = filepath.Join(parent, "node")
	}
	if dir, err = filepath.Abs(dir); err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return &job.UsageError{Err: err}
	}
	lock, err := job.LockDir(dir)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return job.Usagef("another node is using %s; give each its own --dir", dir)
	} else if err != nil {
		return err
	}
	n.onClose(func() { _ = lock.Close() })
	n.config.Dir, n.scratch = dir, filepath.Join(dir, "wasmr-scratch")
	n.history = history.Store{Dir: filepath.Join(dir, "history")}
	if err := errors.Join(os.RemoveAll(n.scratch), os.Mkdir(n.scratch, 0o700)); err != nil {
		return err
	}
	n.onClose(func() { _ = os.RemoveAll(n.scratch) })
	if n.blobs, err = blob.Open(filepath.Join(dir, "wasmr-blobs"), cmp.Or(n.config.BlobQuota, DefaultBlobQuota), blob.NewHasher(n.secret)); err != nil {
		return err
	}
	n.pool, err = worker.NewPool(worker.Config{
		Slots: n.config.Slots, Memory: n.config.Memory, CacheDir: n.config.CacheDir, ScratchDir: n.scratch,
	})
	if err != nil {
		return &job.UsageError{Err: err}
	}
	n.onClose(n.pool.Close)
	n.slots = newSlots(n.pool.Slots())
	return nil
}

func (n *Node) chooseAddress() error {
	bind, err := net.ResolveTCPAddr("tcp", cmp.Or(n.config.Listen, "127.0.0.1:0"))
	if err != nil {
		return job.Usagef("--listen takes HOST:PORT: %v", err)
	}
	if bind.IP == nil {
		bind.IP = net.IPv4zero
	}
	switch {
	case n.config.Secret != nil:
		n.secret = *n.config.Secret
	case !bind.IP.IsLoopback():
		return job.Usagef("a node listens beyond loopback only with a secret: make one with 'wasmr secret', and give it as WASMR_SECRET or --secret-file")
	default:
		if n.secret, err = peer.LoopbackSecret(); err != nil {
			return &job.UsageError{Err: err}
		}
	}
	n.address = bind
	return nil
}

func (n *Node) listen() error {
	public, err := advertised(n.address.IP, n.config.Advertise)
	if err != nil {
		return &job.UsageError{Err: err}
	}
	listener, err := n.bind(n.address, public)
	for try := 0; err != nil && n.address.Port == 0 && try < 20; try++ { // the next port may be taken
		listener, err = n.bind(n.address, public)
	}
	if err != nil {
		return err
	}
	n.rpc = peer.NewClient(n.secret, n.config.Version)
	n.server = peer.NewServer(n.name, n.secret, n.config.Version, n.log)
	n.route()
	n.tasks.Go(func() { _ = n.server.Serve(listener) }) // it ends only at Close
	return nil
}

func advertised(bound net.IP, host string) (netip.Addr, error) {
	if host == "" && bound.IsUnspecified() {
		if host, _ = sockaddr.GetPrivateIP(); host == "" {
			return netip.Addr{}, errors.New("this machine has no private address: give --advertise HOST, or listen on one address")
		}
	}
	addr, err := net.ResolveIPAddr("ip", cmp.Or(host, bound.String()))
	if err != nil {
		return netip.Addr{}, fmt.Errorf("--advertise takes a host: %w", err)
	}
	ip, _ := netip.AddrFromSlice(addr.IP)
	return ip.Unmap(), nil
}

func (n *Node) bind(addr *net.TCPAddr, public netip.Addr) (net.Listener, error) {
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	n.name = netip.AddrPortFrom(public, uint16(port)).String()
	host, _ := os.Hostname() // only a hint, for finding HDFS blocks
	n.members, err = member.Start(member.Config{
		Self: member.Member{
			Name: n.name, Host: host, State: member.Up, Version: n.config.Version, Boot: token(),
			Slots: n.pool.Slots(), Memory: n.pool.Memory(), HasFiles: len(n.roots) > 0,
		},
		Bind: addr.IP.String(), Key: n.secret.GossipKey(), Seeds: n.config.Join,
		File: filepath.Join(n.config.Dir, "peers.json"), Log: n.log,
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot gossip on port %d: %w", port+1, err), listener.Close())
	}
	return listener, nil
}

// token returns a short random name.
func token() string { return strings.ToLower(rand.Text()[:8]) }

// join greets the seeds. One that is out of reach may come up later, but one that refuses never
// will change its mind.
func (n *Node) join() error {
	refusals := make([]error, len(n.config.Join))
	var greetings sync.WaitGroup
	for i, seed := range n.config.Join {
		if _, _, err := net.SplitHostPort(seed); err != nil {
			refusals[i] = fmt.Errorf("--join takes HOST:PORT: %w", err)
			continue
		}
		greetings.Go(func() {
			_, err := wire.Nodes.Call(n.ctx, n.rpc, seed, wire.None{})
			if err == nil {
				err = n.members.Join(seed)
			}
			if _, refused := errors.AsType[*peer.Refusal](err); refused {
				refusals[i] = err
			} else if err != nil {
				n.log.Warn("cannot join yet, and will keep trying", "peer", seed, "error", err)
			}
		})
	}
	greetings.Wait()
	if err := cmp.Or(refusals...); err != nil && len(n.members.Live()) == 1 {
		return &job.UsageError{Err: err}
	}
	return nil
}

func (n *Node) route() {
	s := n.server
	wire.Nodes.Handle(s, func(context.Context, wire.None) ([]member.Member, error) { return n.Peers(), nil })
	wire.Jobs.Handle(s, n.jobs)
	wire.Report.Handle(s, n.report)
	wire.Cancel.Handle(s, n.cancel)
	wire.End.Handle(s, n.end)

	wire.Submit.Handle(s, n.submit)
	wire.Follow.Handle(s, n.follow)
	wire.Settle.Handle(s, n.settle)
	wire.PutBlob.Stream(s, n.putBlob)
	wire.GetFiles.Stream(s, n.sendFiles)
	wire.List.Handle(s, n.list)
	wire.Cut.Handle(s, n.cut)

	wire.Enlist.Handle(s, n.enlist)
	wire.Renew.Handle(s, n.renew)
	wire.Brief.Handle(s, n.brief)
	wire.Gather.Handle(s, n.gather)
	wire.Run.Stream(s, n.run)
	wire.Hint.Handle(s, n.hint)

	wire.GetBlob.Stream(s, n.sendBlob)
	wire.GetSegments.Stream(s, n.sendSegments)
	wire.GetPiece.Stream(s, n.sendPiece)

	s.Monitor("/metrics", n.serveMetrics)
	s.Monitor("/healthz", n.serveHealth)
}

// Addr is the node's name, and the address that --cluster and --join take.
func (n *Node) Addr() string { return n.name }

// Peers returns all known nodes, this one included.
func (n *Node) Peers() []member.Member { return n.members.Members() }

// Client returns a client of the node's cluster.
func (n *Node) Client() *client.Client { return client.New(n.name, n.secret, n.config.Version) }

func (n *Node) draining() bool { return n.members.Self().State == member.Draining }

// Drain takes no new work, and returns when leaving would cost nothing, or when ctx ends.
func (n *Node) Drain(ctx context.Context) {
	n.log.Info("draining")
	n.members.Update(func(m *member.Member) { m.State = member.Draining })
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for n.needed() {
		select {
		case <-ctx.Done():
			n.log.Warn("leaving before its jobs have ended; they will redo what is lost")
			return
		case <-ticker.C:
		}
	}
}

// needed reports whether the node is running an attempt, or has a part in a job that others can finish.
func (n *Node) needed() bool {
	others := slices.ContainsFunc(n.members.Live(), func(m member.Member) bool { return m.State == member.Up })
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, h := range n.hosted {
		running, holds := h.load()
		if c := n.coordinators[id]; running > 0 || others && (holds || c != nil && c.active()) {
			return true
		}
	}
	return false
}

// Close stops the node at once. Its jobs go on elsewhere, as after a crash.
func (n *Node) Close() {
	n.mu.Lock()
	n.stop()
	for _, h := range n.hosted {
		n.evict(h)
	}
	n.mu.Unlock()
	if n.server != nil {
		n.server.Close()
		n.members.Close()
		defer n.rpc.Close()
	}
	n.tasks.Wait()
	for _, cleanup := range slices.Backward(n.cleanups) {
		cleanup()
	}
}
