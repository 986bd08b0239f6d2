package member

import (
	"context"
	"math/rand/v2"
	"net"
	"slices"
	"time"
)

// Gossip gives up on a peer half a minute after losing it, remembers none over a restart, and never
// merges two clusters that formed apart. So the list keeps trying the peers that it has known, and the
// addresses that its seeds have now.
const (
	maintainEvery = 2 * time.Second
	lookUpEvery   = 5 // rounds, while the node has a live peer
	lookUpFor     = 5 * time.Second
	triesAtOnce   = 3
	forgetAfter   = 24 * time.Hour
)

// Resolve returns the addresses that HOST:PORT stands for now.
func Resolve(ctx context.Context, seed string) (addrs []string, _ error) {
	host, port, err := net.SplitHostPort(seed)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpFor)
	defer cancel()
	ips, err := net.DefaultResolver.LookupHost(ctx, host)
	for _, ip := range ips {
		addrs = append(addrs, net.JoinHostPort(ip, port))
	}
	return addrs, err
}

func (l *List) maintain() {
	ticker := time.NewTicker(maintainEvery)
	defer ticker.Stop()
	announced := l.Self()
	for round := 0; ; round++ {
		l.tryToJoin(l.missingPeers())
		if round%lookUpEvery == 0 || len(l.Live()) == 1 {
			for _, seed := range l.config.Seeds {
				go l.trySeed(seed)
			}
		}
		select {
		case <-l.stop:
			return
		case <-ticker.C:
		}
		if self := l.Self(); self != announced {
			announced = self
			_ = l.gossip.UpdateNode(announceFor) // it is gossiped on, whether or not the wait runs out
		}
	}
}

// missingPeers returns the addresses of the peers that are down, and forgets those that have been for long.
func (l *List) missingPeers() (addrs []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.peers = slices.DeleteFunc(l.peers, func(p remembered) bool { return p.State == Down && time.Since(p.Seen) > forgetAfter })
	for _, p := range l.peers {
		if p.State == Down {
			addrs = append(addrs, p.Name)
		}
	}
	return addrs
}

func (l *List) trySeed(seed string) {
	addrs, _ := Resolve(context.Background(), seed) // there is always a next time
	l.tryToJoin(addrs)
}

// tryToJoin tries, in the background, a few of some addresses at which no node is known to be live.
func (l *List) tryToJoin(addrs []string) {
	live := map[string]bool{}
	for _, m := range l.Live() {
		live[m.Name] = true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.joined = l.joined || slices.Contains(addrs, l.self.Name)
	addrs = slices.DeleteFunc(addrs, func(addr string) bool { return live[addr] || l.joining[addr] })
	rand.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
	for _, addr := range addrs[:min(len(addrs), triesAtOnce)] {
		l.joining[addr] = true
		go func() {
			_ = l.Join(addr) // there is always a next time
			l.mu.Lock()
			defer l.mu.Unlock()
			delete(l.joining, addr)
		}()
	}
}
