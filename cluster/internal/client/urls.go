package client

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"wasmr/abi"
	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/input"
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// callsAtOnce bounds the nodes that a client asks something side by side.
const callsAtOnce = 16

// fetchURLs copies a plan's http:// and https:// input into a directory, from where it is sent as any
// local file is. A node can reach servers that its users should not, so it reads a URL itself only if
// every node and the user's credential allow that.
func (c *Client) fetchURLs(ctx context.Context, p *plan.Plan, nodes []member.Member, dir func() (string, error)) error {
	allowed := sync.OnceValue(func() []peer.Prefixes { return c.allowedURLs(ctx, nodes) })
	nodesMayRead := func(url string) bool {
		refuses := func(prefixes peer.Prefixes) bool { return !prefixes.Cover(url) }
		return c.user.CheckRead(url) == nil && !slices.ContainsFunc(allowed(), refuses)
	}
	// The pieces are fetched as those of one task, with a source for each input and a split for each piece.
	var stage abi.Stage
	var splits []task.Split
	var pieces []*input.Piece
	for source, in := range p.Inputs {
		stage.Sources = append(stage.Sources, abi.Source{Input: p.Manifest.Inputs[source].Name})
		for _, split := range in.Splits {
			for i, piece := range split.Pieces {
				if storage.IsHTTP(piece.File.Path) && !nodesMayRead(piece.File.Path) {
					splits = append(splits, task.Split{Source: source, Pieces: []input.Piece{piece}})
					pieces = append(pieces, &split.Pieces[i])
				}
			}
		}
	}
	if len(pieces) == 0 {
		return nil
	}
	into, err := dir()
	if err != nil {
		return err
	}
	copies := task.Spec{Manifest: &abi.Manifest{Inputs: p.Manifest.Inputs, Stages: []abi.Stage{stage}}, Splits: splits}
	if err := local.FetchRemote(ctx, &copies, into); err != nil {
		return err
	}
	for i, piece := range pieces {
		*piece = copies.Splits[i].Pieces[0]
	}
	return nil
}

// allowedURLs returns the prefixes of each node. One that does not answer counts as allowing none.
func (c *Client) allowedURLs(ctx context.Context, nodes []member.Member) []peer.Prefixes {
	allowed := make([]peer.Prefixes, max(len(nodes), 1))
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for i, m := range nodes {
		group.Go(func() (err error) {
			allowed[i], err = wire.URLs.Call(ctx, c.rpc, m.Name, wire.None{})
			return err
		})
	}
	_ = group.Wait()
	return allowed
}
