// Package cluster is a node: it runs attempts for any job, and coordinates those submitted to it.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"wasmr/cluster/internal/blob"
	"wasmr/cluster/internal/client"
	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/peer"
	"wasmr/host/report/history"
	"wasmr/host/worker"
	"wasmr/internal/scratch"
	"wasmr/internal/usage"
)

// defaultBlobQuota is how much input a node caches.
const defaultBlobQuota = 10 << 30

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

// Start starts a node. The error is a *usage.Error if the configuration is at fault.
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
		parent, remove, err := scratch.Temp("")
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
		return &usage.Error{Err: err}
	}
	lock, err := scratch.LockDir(dir)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return usage.Errorf("another node is using %s; give each its own --dir", dir)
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
	if n.blobs, err = blob.Open(filepath.Join(dir, "wasmr-blobs"), cmp.Or(n.config.BlobQuota, defaultBlobQuota), blob.NewHasher(n.secret)); err != nil {
		return err
	}
	n.pool, err = worker.NewPool(worker.Config{
		Slots: n.config.Slots, Memory: n.config.Memory, CacheDir: n.config.CacheDir, ScratchDir: n.scratch,
	})
	if err != nil {
		return &usage.Error{Err: err}
	}
	n.onClose(n.pool.Close)
	n.slots = newSlots(n.pool.Slots())
	return nil
}

// token returns a short random name.
func token() string { return strings.ToLower(rand.Text()[:8]) }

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
