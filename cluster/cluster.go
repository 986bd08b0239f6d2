// Package cluster runs jobs on several machines. Start starts a node, and Dial gives a client of the
// cluster that some nodes belong to.
package cluster

import (
	"wasmr/cluster/internal/client"
	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/web"
	"wasmr/internal/build"
)

// Client submits jobs to a cluster, and asks about them.
type Client = client.Client

// Dial returns a client of the cluster that the nodes at addrs belong to. It connects when it is used,
// to the first of them that answers. The version is shown to people; it is the build that must match.
func Dial(addrs []string, credential Credential, version string) *Client {
	return client.New(addrs, credential, peer.NewClient(credential, peer.Version{Name: version, Build: build.ID()}))
}

// Member is a node, as it describes itself, and State is what is known of its health.
type (
	Member = member.Member
	State  = member.State
)

// The states of a Member.
const (
	Up       = member.Up
	Draining = member.Draining
	Down     = member.Down
)

// Secret is what a cluster's nodes share. Whoever has it is trusted fully.
type Secret = peer.Secret

// NewSecret returns a random secret.
func NewSecret() Secret { return peer.NewSecret() }

// ParseSecret reads what Secret.Hex wrote.
func ParseSecret(text string) (Secret, error) { return peer.ParseSecret(text) }

// Credential is what a client shows to nodes: the secret, or what Secret.UserPEM made for a User.
type (
	Credential = peer.Credential
	User       = peer.User
)

// ParseCredential reads a secret, or a user's credential.
func ParseCredential(text string) (Credential, error) { return peer.ParseCredential(text) }

// LoopbackSecret returns the secret of this user's nodes and clients that are given none.
func LoopbackSecret() (Secret, error) { return peer.LoopbackSecret() }

// Page is a web page that is being served, JobSource is where it finds jobs, and DevState is what it
// shows of dev mode.
type (
	Page      = web.Server
	JobSource = web.Source
	DevState  = web.Dev
)

// ServePage serves the node's web page on [HOST:]PORT. dev is nil outside dev mode.
func (n *Node) ServePage(addr string, jobs JobSource, dev func() DevState) (*Page, error) {
	return web.Start(addr, web.Config{Node: n.Addr(), Members: n.Peers, Source: jobs, Dev: dev})
}
