// Package member keeps track of a cluster's nodes by gossip.
package member

import (
	"cmp"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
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
	ID       string `json:"id"`   // kept in its directory, so it stays the same at another address
	Host     string `json:"host"`
	State    State  `json:"state"`
	Version  string `json:"version"`
	Build    string `json:"build"` // all nodes must have the same
	Boot     string `json:"boot"`  // differs after a restart
	Slots    int    `json:"slots"`
	Running  int    `json:"running"`
	Memory   int64  `json:"memory"`
	HasFiles bool   `json:"has_files"` // it has a data root
}

// sameNode reports whether two members are one node at different times. A node that has lost its
// directory has a new id, but is known by its address together with its host's name.
func sameNode(a, b Member) bool {
	return a.ID != "" && a.ID == b.ID || a.Name == b.Name && a.Host == b.Host
}

// Config describes this node.
type Config struct {
	Self  Member // its Name is an IP address and port; gossip is on the next port
	Bind  string // an IP address
	Key   []byte
	Seeds []string // HOST:PORT; a host's name stands for all its addresses
	File  string   // where peers are remembered over a restart
	Log   *slog.Logger
}

// List is this node's view of the cluster.
type List struct {
	config Config
	gossip *memberlist.Memberlist
	stop   chan struct{}
	done   sync.WaitGroup
	dirty  chan struct{} // holds a token while the file is out of date

	mu      sync.Mutex
	self    Member
	peers   []remembered // at most one that is not down for each address
	joining map[string]bool
	joined  bool
}

// Start starts gossiping, and keeps trying to join the seeds and all peers that it has known.
func Start(config Config) (*List, error) {
	addr, err := netip.ParseAddrPort(config.Self.Name)
	if err != nil {
		return nil, err
	}
	l := &List{
		config: config, self: config.Self, joining: map[string]bool{}, joined: len(config.Seeds) == 0,
		stop: make(chan struct{}), dirty: make(chan struct{}, 1),
	}
	l.peers = slices.DeleteFunc(recall(config.File), func(p remembered) bool { return sameNode(p.Member, l.self) })
	c := memberlist.DefaultLANConfig()
	c.Name, c.SecretKey, c.Label = config.Self.Name, config.Key, "wasmr"
	c.BindAddr, c.BindPort = config.Bind, int(addr.Port())+1
	c.AdvertiseAddr, c.AdvertisePort = addr.Addr().String(), c.BindPort
	c.Delegate, c.Events, c.Alive = delegate{l}, delegate{l}, delegate{l}
	c.Logger = log.New(gossipLog{l}, "", 0)
	c.TCPTimeout, c.SuspicionMaxTimeoutMult = 3*time.Second, 2
	l.gossip, err = memberlist.Create(c)
	if err != nil {
		return nil, err
	}
	l.done.Go(l.maintain)
	l.done.Go(l.keepFile)
	return l, nil
}

// Members returns this node and its peers, by name.
func (l *List) Members() []Member {
	l.mu.Lock()
	defer l.mu.Unlock()
	members := []Member{l.self}
	for _, p := range l.peers {
		if !p.Left || p.HasFiles { // nobody should read the others' files and think them all
			members = append(members, p.Member)
		}
	}
	slices.SortStableFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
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

// Joined reports whether the node has no seeds, has met a peer, or has found itself among its seeds.
func (l *List) Joined() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.joined
}

// Join meets the node that serves on addr.
func (l *List) Join(addr string) error {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return err
	}
	number, err := net.LookupPort("tcp", port)
	if err != nil {
		return err
	}
	_, err = l.gossip.Join([]string{net.JoinHostPort(host, fmt.Sprint(number+1))})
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

// note takes in gossip's word on the node at an address.
//
// Gossip knows nodes by address, but addresses move: a node may come back at a new one, and another
// may be given its old one. So a node is listed as down only while it is not live anywhere, and it stays
// listed when a stranger has its address, since its files are missing all the same.
func (l *List) note(m Member, alive bool) {
	now := remembered{Member: m, Seen: time.Now()}
	if !alive {
		now.markDown()
		now.Left = m.State == Draining
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.joined = l.joined || alive
	news := true
	var kept []remembered
	for _, p := range l.peers {
		same, sameAddress := sameNode(p.Member, m), p.Name == m.Name
		switch {
		case same && sameAddress:
			news = p.State != now.State || p.Boot != now.Boot
		case same && p.State == Down: // its former address
		case sameAddress && p.State != Down:
			p.markDown()
			kept = append(kept, p)
		default:
			kept = append(kept, p)
		}
	}
	l.peers = l.withoutMoved(append(kept, now), m.Name)
	if news {
		l.markDirty()
		l.config.Log.Info("peer", "peer", m.Name, "state", now.State, "boot", m.Boot)
	}
}

// withoutMoved drops the nodes that are down at an address, but live at another.
func (l *List) withoutMoved(peers []remembered, addr string) []remembered {
	all := slices.Clone(peers)
	return slices.DeleteFunc(peers, func(p remembered) bool {
		isLive := func(other remembered) bool { return other.State != Down && sameNode(p.Member, other.Member) }
		return p.Name == addr && p.State == Down && (sameNode(p.Member, l.self) || slices.ContainsFunc(all, isLive))
	})
}
