// Package client submits jobs to a cluster, and asks about them, through any of its nodes.
package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"wasmr/cluster/internal/blob"
	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
	"wasmr/internal/usage"
)

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	addrs  []string
	user   *peer.User
	rpc    *peer.Client
	hasher blob.Hasher
}

// New returns a client of the cluster that the nodes at addrs belong to. One of them must be up.
func New(addrs []string, credential peer.Credential, rpc *peer.Client) *Client {
	return &Client{addrs: addrs, user: credential.User, rpc: rpc, hasher: blob.NewHasher(credential.BlobKey)}
}

// Close drops idle connections.
func (c *Client) Close() { c.rpc.Close() }

// refused makes a *usage.Error of a node's refusal, such as of a secret or a version.
func refused(err error) error {
	if peer.IsRefusal(err) {
		return &usage.Error{Err: err}
	}
	return err
}

// headStart is how long an address may be silent before the next is tried as well.
const headStart = 250 * time.Millisecond

// reach returns the first of the client's addresses to answer, and the nodes that it knows.
func (c *Client) reach(ctx context.Context) (string, []member.Member, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		addr  string
		nodes []member.Member
		err   error
	}
	answers := make(chan answer, len(c.addrs))
	var errs []error
	for asked := 0; len(errs) < len(c.addrs); {
		var next <-chan time.Time
		if asked < len(c.addrs) {
			addr := c.addrs[asked]
			asked++
			next = time.After(headStart)
			go func() {
				nodes, err := wire.Nodes.Call(ctx, c.rpc, addr, wire.None{})
				answers <- answer{addr, nodes, err}
			}()
		}
		select {
		case a := <-answers:
			if a.err == nil {
				return a.addr, a.nodes, nil
			}
			errs = append(errs, a.err)
		case <-next:
		}
	}
	return "", nil, noneAnswers(errs)
}

func noneAnswers(errs []error) error {
	var texts []string
	for _, err := range errs {
		if peer.IsRefusal(err) || len(errs) == 1 {
			return refused(err)
		}
		texts = append(texts, err.Error())
	}
	return errors.New("no node answers: " + strings.Join(texts, "; "))
}

// ask puts a question to any node that is up.
func ask[Answer any](ctx context.Context, c *Client, endpoint peer.Endpoint[wire.Query, Answer], query wire.Query) (answer Answer, err error) {
	addr := c.addrs[0]
	if len(c.addrs) > 1 {
		addr, _, err = c.reach(ctx)
		if err != nil {
			return answer, err
		}
	}
	answer, err = endpoint.Call(ctx, c.rpc, addr, query)
	return answer, refused(err)
}

// Nodes returns the cluster's nodes, by name.
func (c *Client) Nodes(ctx context.Context) ([]member.Member, error) {
	_, nodes, err := c.reach(ctx)
	return nodes, err
}

// Jobs returns the cluster's recent jobs, newest first. A user gets only their own.
func (c *Client) Jobs(ctx context.Context) ([]report.Status, error) {
	return ask(ctx, c, wire.Jobs, wire.Query{})
}

// Report returns all that is known of a job.
func (c *Client) Report(ctx context.Context, id string) (*report.Report, error) {
	rep, err := ask(ctx, c, wire.Report, wire.Query{Job: id})
	if err == nil && rep == nil {
		return nil, usage.Errorf("the cluster knows no job %s", id)
	}
	return rep, err
}

// Cancel stops a running job, and returns its last report. A job that was committing may succeed.
func (c *Client) Cancel(ctx context.Context, id string) (*report.Report, error) {
	rep, err := ask(ctx, c, wire.Cancel, wire.Query{Job: id})
	if err == nil && rep == nil {
		return nil, fmt.Errorf("no node is running job %s", id)
	}
	return rep, err
}
