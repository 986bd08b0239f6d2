// Package client submits jobs to a cluster, and asks about them, through any of its nodes.
package client

import (
	"context"
	"errors"
	"fmt"

	"wasmr/cluster/internal/blob"
	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
	"wasmr/internal/usage"
)

// Client talks to the cluster of one node. It is safe for concurrent use.
type Client struct {
	addr   string
	rpc    *peer.Client
	hasher blob.Hasher
}

// New returns a client of the cluster that the node at addr belongs to.
func New(addr string, secret peer.Secret, version string) *Client {
	return &Client{addr, peer.NewClient(secret, version), blob.NewHasher(secret)}
}

// Close drops idle connections.
func (c *Client) Close() { c.rpc.Close() }

// refused makes a *usage.Error of a node's refusal, such as of a secret or a version.
func refused(err error) error {
	if _, ok := errors.AsType[*peer.Refusal](err); ok {
		return &usage.Error{Err: err}
	}
	return err
}

// Nodes returns the cluster's nodes, by name.
func (c *Client) Nodes(ctx context.Context) ([]member.Member, error) {
	nodes, err := wire.Nodes.Call(ctx, c.rpc, c.addr, wire.None{})
	return nodes, refused(err)
}

// Jobs returns the cluster's recent jobs, newest first.
func (c *Client) Jobs(ctx context.Context) ([]report.Status, error) {
	jobs, err := wire.Jobs.Call(ctx, c.rpc, c.addr, wire.Query{})
	return jobs, refused(err)
}

// Report returns all that is known of a job.
func (c *Client) Report(ctx context.Context, id string) (*report.Report, error) {
	rep, err := wire.Report.Call(ctx, c.rpc, c.addr, wire.Query{Job: id})
	if err == nil && rep == nil {
		err = usage.Errorf("the cluster knows no job %s", id)
	}
	return rep, refused(err)
}

// Cancel stops a running job, and returns its last report. A job that was committing may succeed.
func (c *Client) Cancel(ctx context.Context, id string) (*report.Report, error) {
	rep, err := wire.Cancel.Call(ctx, c.rpc, c.addr, wire.Query{Job: id})
	if err == nil && rep == nil {
		err = fmt.Errorf("no node is running job %s", id)
	}
	return rep, refused(err)
}
