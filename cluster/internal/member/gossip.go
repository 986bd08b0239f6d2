package member

import (
	"fmt"
	"strings"

	"github.com/hashicorp/memberlist"
	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
)

// delegate holds memberlist's callbacks. They run under its lock, so none may call it.
type delegate struct{ *List }

func (d delegate) NodeMeta(limit int) []byte {
	self := d.Self()
	// memberlist panics past the limit.
	self.Host = self.Host[:min(len(self.Host), limit/4)]
	self.Version = self.Version[:min(len(self.Version), limit/8)]
	meta, _ := msgpack.Marshal(self) // it has no type that can fail
	return meta
}

func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}

func memberOf(node *memberlist.Node) (m Member, _ error) {
	if err := abi.Check(node.Meta); err != nil {
		return m, err
	}
	err := msgpack.Unmarshal(node.Meta, &m)
	m.Name = node.Name
	return m, err
}

// NotifyAlive keeps out a node of another build.
func (d delegate) NotifyAlive(node *memberlist.Node) error {
	m, err := memberOf(node)
	self := d.config.Self
	if err == nil && m.Build != self.Build {
		return fmt.Errorf("node %s runs wasmr %s (build %s), and this one runs %s (build %s)", m.Name, m.Version, m.Build, self.Version, self.Build)
	}
	return err
}

func (d delegate) NotifyJoin(node *memberlist.Node)   { d.notify(node, true) }
func (d delegate) NotifyUpdate(node *memberlist.Node) { d.notify(node, true) }
func (d delegate) NotifyLeave(node *memberlist.Node)  { d.notify(node, false) }

func (d delegate) notify(node *memberlist.Node, alive bool) {
	m, err := memberOf(node)
	if err == nil && m.Name != d.config.Self.Name {
		d.note(m, alive)
	}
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
