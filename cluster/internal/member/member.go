// Package member keeps track of a cluster's nodes by gossip.
package member

import (
	"cmp"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
)

// State is what is known of a node's health.
type State string

// The states.
const (
	Up       State = "up"
	Draining State = "draining"
	Down     State = "down" // it vanished, or left with files of its own
)

// Member is a node, as it describes itself.
type Member struct {
	Name     string `json:"name"` // the address that it serves on
	Host     string `json:"host"`
	State    State  `json:"state"`
	Version  string `json:"version"`
	Boot     string `json:"boot"` // differs after a restart
	Slots    int    `json:"slots"`
	Running  int    `json:"running"`
	Memory   int64  `json:"memory"`
	HasFiles bool   `json:"has_files"` // it has a data root
}

// Config describes this node.
type Config struct {
	Self  Member // its Name is an IP address and port; gossip is on the next port
	Bind  string // an IP address
	Key   []byte
	Seeds []string
	File  string // where peers are remembered over a restart
	Log   *slog.Logger
}

// List is this node's view of the cluster.
type List struct {
	config Config
	gossip *memberlist.Memberlist
	stop   chan struct{}
	done   sync.WaitGroup

	mu      sync.Mutex
	self    Member
	peers   map[string]remembered
	joining map[string]bool
	stale   chan struct{} // holds a token while the file is
}

// Start starts gossiping, and keeps trying to join the seeds and all peers that it has known.
func Start(config Config) (*List, error) {
	addr, err := netip.ParseAddrPort(config.Self.Name)
	if err != nil {
		return nil, err
	}
	l := &List{config: config, self: config.Self, stop: make(chan struct{}), peers: recall(config.File), joining: map[string]bool{}, stale: make(chan struct{}, 1)}
	c := memberlist.DefaultLANConfig()
	c.Name, c.SecretKey, c.Label = config.Self.Name, config.Key, "wasmr"
	c.BindAddr, c.BindPort = config.Bind, int(addr.Port())+1
	c.AdvertiseAddr, c.AdvertisePort = addr.Addr().String(), c.BindPort
	c.Delegate, c.Events, c.Alive = delegate{l}, delegate{l}, delegate{l}
	c.Logger = log.New(gossipLog{l}, "", 0)
	c.TCPTimeout, c.SuspicionMaxTimeoutMult = 3*time.Second, 2
	if l.gossip, err = memberlist.Create(c); err != nil {
		return nil, err
	}
	l.done.Go(l.maintain)
	return l, nil
}

// Members returns this node and its peers, by name.
func (l *List) Members() []Member {
	l.mu.Lock()
	defer l.mu.Unlock()
	members := []Member{l.self}
	for p := range maps.Values(l.peers) {
		if !p.Left || p.HasFiles { // nobody should read the others' files and think them all
			members = append(members, p.Member)
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return members
}

// Live returns the members that are not down.
func (l *List) Live() []Member {
	return slices.DeleteFunc(l.Members(), func(m Member) bool { return m.State == Down })
}

// Self returns this node.
func (l *List) Self() Member {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.self
}

// Update changes what this node says of itself. Peers hear of it within seconds.
func (l *List) Update(change func(*Member)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.self)
}

// Join meets the node that serves on addr.
func (l *List) Join(addr string) error {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return err
	}
	number, err := net.LookupPort("tcp", port)
	if err == nil {
		_, err = l.gossip.Join([]string{net.JoinHostPort(host, fmt.Sprint(number+1))})
	}
	return err
}

// announceFor bounds the wait for a change to be gossiped.
const announceFor = time.Second

// Close says goodbye, if the node has been draining, and stops gossiping.
func (l *List) Close() {
	close(l.stop)
	l.done.Wait()
	if l.Self().State == Draining {
		_ = l.gossip.UpdateNode(announceFor) // peers that miss either find out by probing
		_ = l.gossip.Leave(announceFor)
	}
	_ = l.gossip.Shutdown()
}

// delegate holds memberlist's callbacks. They run under its lock, so none may call it.
type delegate struct{ *List }

func (d delegate) NodeMeta(limit int) []byte {
	self := d.Self()
	self.Host = self.Host[:min(len(self.Host), limit/4)] // memberlist panics past the limit
	meta, _ := msgpack.Marshal(self)                     // it has no type that can fail
	return meta
}

func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}

func memberOf(node *memberlist.Node) (m Member, err error) {
	if err = abi.Check(node.Meta); err == nil {
		err = msgpack.Unmarshal(node.Meta, &m)
	}
	m.Name = node.Name
	return m, err
}

func (d delegate) NotifyAlive(node *memberlist.Node) error {
	m, err := memberOf(node)
	if ours := d.config.Self.Version; err == nil && m.Version != ours {
		err = fmt.Errorf("node %s runs wasmr %s, and this one runs %s", m.Name, m.Version, ours)
	}
	return err
}

func (d delegate) NotifyJoin(node *memberlist.Node)   { d.note(node, true) }
func (d delegate) NotifyUpdate(node *memberlist.Node) { d.note(node, true) }
func (d delegate) NotifyLeave(node *memberlist.Node)  { d.note(node, false) }

func (l *List) note(node *memberlist.Node, alive bool) {
	m, err := memberOf(node)
	if err != nil || m.Name == l.config.Self.Name {
		return
	}
	now := remembered{Member: m, Seen: time.Now()}
	if !alive {
		now.State, now.Running, now.Left = Down, 0, m.State == Draining
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if was := l.peers[m.Name]; was.State != now.State || was.Boot != now.Boot {
		l.markStale()
		l.config.Log.Info("peer", "peer", m.Name, "state", now.State, "boot", m.Boot)
	}
	l.peers[m.Name] = now
}

// gossipLog gives memberlist's lines a level.
type gossipLog struct{ *List }

func (g gossipLog) Write(line []byte) (int, error) {
	level, text, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	select {
	case <-g.stop: // it would only complain of its closed sockets
	default:
		if level == "[WARN]" || level == "[ERR]" {
			g.config.Log.Warn("gossip", "detail", text)
		}
	}
	return len(line), nil
}
