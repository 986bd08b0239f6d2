package member

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"time"
)

// Gossip gives up on a peer half a minute after losing it, and remembers none over a restart, so
// the list knocks at the doors of those that it has known.
const (
	maintainEvery = 2 * time.Second
	knocksAtOnce  = 3
	forgetAfter   = 24 * time.Hour
	fileVersion   = 1
)

type remembered struct {
	Member
	Seen time.Time `json:"seen"`
	Left bool      `json:"left"` // on purpose
}

type peersFile struct {
	Version int                   `json:"version"`
	Peers   map[string]remembered `json:"peers"`
}

// recall reads the peers of the last boot. Without them, seeds and other peers still lead back.
func recall(path string) map[string]remembered {
	var file peersFile
	peers := map[string]remembered{}
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &file) != nil || file.Version != fileVersion {
		return peers
	}
	for name, p := range file.Peers {
		if p.State != Down {
			p.State, p.Running, p.Seen = Down, 0, time.Now()
		}
		peers[name] = p
	}
	return peers
}

func (l *List) maintain() {
	ticker := time.NewTicker(maintainEvery)
	defer ticker.Stop()
	for told := l.Self(); ; {
		l.knock()
		if !l.saveUntil(ticker.C) {
			return
		}
		if self := l.Self(); self != told {
			told = self
			_ = l.gossip.UpdateNode(announceFor) // it is gossiped on, whether or not the wait runs out
		}
	}
}

// saveUntil writes each change at once, since a node that is killed before it has saved its peers
// comes back alone. It reports false if the list has stopped.
func (l *List) saveUntil(tick <-chan time.Time) bool {
	for {
		select {
		case <-l.stale:
			l.save()
		case <-l.stop:
			if len(l.stale) > 0 {
				l.save()
			}
			return false
		case <-tick:
			return true
		}
	}
}

func (l *List) markStale() {
	select {
	case l.stale <- struct{}{}:
	default:
	}
}

func (l *List) knock() {
	l.mu.Lock()
	defer l.mu.Unlock()
	var missing []string
	alone := true
	for name, p := range l.peers {
		switch {
		case p.State != Down:
			alone = false
		case time.Since(p.Seen) > forgetAfter:
			delete(l.peers, name)
		default:
			missing = append(missing, name)
		}
	}
	for _, seed := range l.config.Seeds {
		// A seed may be a member under another name, so one that is not known is tried only now and then.
		if _, known := l.peers[seed]; !known && (alone || rand.IntN(5) == 0) {
			missing = append(missing, seed)
		}
	}
	missing = slices.DeleteFunc(missing, func(addr string) bool { return l.joining[addr] })
	rand.Shuffle(len(missing), func(i, j int) { missing[i], missing[j] = missing[j], missing[i] })
	for _, addr := range missing[:min(len(missing), knocksAtOnce)] {
		l.joining[addr] = true
		go func() {
			_ = l.Join(addr) // there is always a next time
			l.mu.Lock()
			defer l.mu.Unlock()
			delete(l.joining, addr)
		}()
	}
}

func (l *List) save() {
	l.mu.Lock()
	data, err := json.Marshal(peersFile{fileVersion, l.peers})
	l.mu.Unlock()
	if err == nil {
		err = os.WriteFile(l.config.File+".new", data, 0o600)
	}
	if err == nil {
		err = os.Rename(l.config.File+".new", l.config.File)
	}
	if err != nil {
		l.config.Log.Warn("cannot remember the peers", "error", err)
	}
}
