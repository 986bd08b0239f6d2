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
	"sync"

	"github.com/hashicorp/go-sockaddr"

	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/internal/usage"
)

func (n *Node) chooseAddress() error {
	bind, err := net.ResolveTCPAddr("tcp", cmp.Or(n.config.Listen, "127.0.0.1:0"))
	if err != nil {
		return usage.Errorf("--listen takes HOST:PORT: %v", err)
	}
	if bind.IP == nil {
		bind.IP = net.IPv4zero
	}
	switch {
	case n.config.Secret != nil:
		n.secret = *n.config.Secret
	case !bind.IP.IsLoopback():
		return usage.Errorf("a node listens beyond loopback only with a secret: make one with 'wasmr secret', and give it as WASMR_SECRET or --secret-file")
	default:
		if n.secret, err = peer.LoopbackSecret(); err != nil {
			return &usage.Error{Err: err}
		}
	}
	n.address = bind
	return nil
}

func (n *Node) listen() error {
	public, err := advertised(n.address.IP, n.config.Advertise)
	if err != nil {
		return &usage.Error{Err: err}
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
		return &usage.Error{Err: err}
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
