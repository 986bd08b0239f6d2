package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/go-sockaddr"

	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/internal/usage"
)

// chooseAddress settles where the node listens, and the secret that this calls for.
func (n *Node) chooseAddress() (err error) {
	n.address, err = net.ResolveTCPAddr("tcp", cmp.Or(n.config.Listen, "127.0.0.1:0"))
	if err != nil {
		return usage.Errorf("--listen takes HOST:PORT: %v", err)
	}
	if n.address.IP == nil {
		n.address.IP = net.IPv4zero
	}
	if n.config.Secret != nil {
		n.secret = *n.config.Secret
		return nil
	}
	if !n.address.IP.IsLoopback() {
		return usage.Errorf("a node listens beyond loopback only with a secret: make one with 'wasmr secret', and give it as WASMR_SECRET or --secret-file")
	}
	n.secret, err = peer.LoopbackSecret()
	if err != nil {
		return &usage.Error{Err: err}
	}
	return nil
}

// freePortTries is how many free ports a node tries, in search of one whose next port is free too.
const freePortTries = 20

func (n *Node) listen() error {
	public, err := advertised(n.address.IP, n.config.Advertise)
	if err != nil {
		return &usage.Error{Err: err}
	}
	err = n.bind(public)
	for try := 0; err != nil && n.address.Port == 0 && try < freePortTries; try++ {
		err = n.bind(public)
	}
	return err
}

func advertised(bound net.IP, host string) (netip.Addr, error) {
	if host == "" && bound.IsUnspecified() {
		host, _ = sockaddr.GetPrivateIP() // it is empty after an error too
		if host == "" {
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

// bind takes the node's port, and starts to gossip on the next.
func (n *Node) bind(public netip.Addr) error {
	listener, err := net.ListenTCP("tcp", n.address)
	if err != nil {
		return err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	n.name = netip.AddrPortFrom(public, uint16(port)).String()
	host, _ := os.Hostname() // only a hint, for finding HDFS blocks
	members, err := member.Start(member.Config{
		Self: Member{
			Name: n.name, ID: n.id, Host: host, State: Up, Boot: randomName(),
			Version: n.config.Version, Build: n.config.build,
			Slots: n.pool.Slots(), Memory: n.pool.Memory(), HasFiles: len(n.roots) > 0,
		},
		Bind: n.address.IP.String(), Key: n.secret.GossipKey(), Seeds: n.config.Join,
		File: filepath.Join(n.config.Dir, peersFile), Log: n.log,
	})
	if err != nil {
		return errors.Join(fmt.Errorf("cannot gossip on port %d: %w", port+1, err), listener.Close())
	}
	n.listener, n.members = listener, members
	n.onClose(members.Close)
	return nil
}

// join greets every address of the seeds. One that is out of reach may come up later, but one that
// refuses never will change its mind. So refusals alone are an error. A node whose seeds include itself
// starts all the same, since in an upgrade one node has to be the first of the new build.
func (n *Node) join() error {
	var addrs []string
	for _, seed := range n.config.Join {
		if _, _, err := net.SplitHostPort(seed); err != nil {
			return usage.Errorf("--join takes HOST:PORT: %v", err)
		}
		found, err := member.Resolve(context.Background(), seed)
		if err != nil {
			n.log.Warn("cannot join yet, and will keep trying", "peer", seed, "error", err)
		}
		addrs = append(addrs, found...)
	}
	refusals := make([]error, len(addrs))
	var greetings sync.WaitGroup
	for i, addr := range addrs {
		greetings.Go(func() {
			err := n.greet(addr)
			if peer.IsRefusal(err) {
				refusals[i] = err
			}
			if err != nil && refusals[i] == nil {
				n.log.Warn("cannot join yet, and will keep trying", "peer", addr, "error", err)
			}
		})
	}
	greetings.Wait()
	refusal := cmp.Or(refusals...)
	if refusal != nil && !n.members.Joined() && !slices.Contains(addrs, n.name) {
		return &usage.Error{Err: refusal}
	}
	if refusal != nil {
		n.log.Warn("a peer refuses this node", "error", refusal)
	}
	return nil
}

// greet asks a node first over TLS, where a refusal comes with its reason.
func (n *Node) greet(addr string) error {
	if _, err := wire.Nodes.Call(context.Background(), n.rpc, addr, wire.None{}); err != nil {
		return err
	}
	return n.members.Join(addr)
}
