package member

import (
	"encoding/json"
	"os"
	"time"
)

const fileVersion = 1

// remembered is a peer that is live, or has been.
type remembered struct {
	Member
	Seen time.Time `json:"seen"`
	Left bool      `json:"left"` // on purpose
}

func (p *remembered) markDown() { p.State, p.Running, p.Seen = Down, 0, time.Now() }

// peersFile has keys that are only unique: a peer's address, and its id if it has one.
type peersFile struct {
	Version int                   `json:"version"`
	Peers   map[string]remembered `json:"peers"`
}

// recall reads the peers of the last boot. Without them, seeds and other peers still lead back.
func recall(path string) (peers []remembered) {
	var file peersFile
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &file) != nil || file.Version != fileVersion {
		return nil
	}
	for _, p := range file.Peers {
		if p.State != Down {
			p.markDown()
		}
		peers = append(peers, p)
	}
	return peers
}

func (l *List) markDirty() {
	select {
	case l.dirty <- struct{}{}:
	default:
	}
}

// keepFile writes each change at once, since a node that is killed before it has saved its peers
// comes back alone.
func (l *List) keepFile() {
	for {
		select {
		case <-l.dirty:
			l.save()
		case <-l.stop:
			if len(l.dirty) > 0 {
				l.save()
			}
			return
		}
	}
}

func (l *List) save() {
	file := peersFile{fileVersion, map[string]remembered{}}
	l.mu.Lock()
	for _, p := range l.peers {
		file.Peers[p.Name+" "+p.ID] = p
	}
	l.mu.Unlock()
	data, err := json.Marshal(file)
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
