package client

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"wasmr/abi"
	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/wire"
	"wasmr/host/input"
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/internal/storage"
)

// batch is files, adjacent in input order, that the same nodes hold.
type batch struct {
	holders []string
	files   []storage.File
}

// planOnNodes plans an input that lies under the nodes' data roots: node:///PATH on all of them, or
// node://HOST:PORT/PATH on one.
func (c *Client) planOnNodes(ctx context.Context, nodes []member.Member, in abi.Input, paths []string, opts input.PlanOptions) (plan.Input, error) {
	var batches []batch
	var all []storage.File
	for _, path := range paths {
		files, holders, err := c.listOnNodes(ctx, nodes, path)
		if err != nil {
			return plan.Input{}, err
		}
		for _, f := range files {
			if len(batches) == 0 || !slices.Equal(batches[len(batches)-1].holders, holders[f]) {
				batches = append(batches, batch{holders: holders[f]})
			}
			last := &batches[len(batches)-1]
			last.files = append(last.files, f)
		}
		all = append(all, files...)
	}
	planned := local.Measure(in, all)
	splits := make([][]plan.Split, len(batches))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(callsAtOnce)
	for i, b := range batches {
		group.Go(func() (err error) {
			splits[i], err = wire.Cut.Call(ctx, c.rpc, b.holders[0], wire.CutRequest{Input: in, Files: b.files, Options: opts})
			for _, split := range splits[i] {
				for j := range split.Pieces {
					p := &split.Pieces[j]
					p.Name, p.File.Path, p.Hosts = b.holders[0]+":"+p.File.Path, storage.NodeScheme+p.File.Path, b.holders
				}
			}
			return err
		})
	}
	err := group.Wait()
	planned.Splits, planned.Complete = slices.Concat(splits...), true
	return planned, err
}

// listOnNodes lists a path by node and then by name. A file with the same path, size and time on
// several nodes is one file, as on a shared mount.
func (c *Client) listOnNodes(ctx context.Context, nodes []member.Member, path string) (files []storage.File, holders map[storage.File][]string, _ error) {
	only, pattern, _ := strings.Cut(strings.TrimPrefix(path, storage.NodeScheme), "/")
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(m member.Member) bool { return !m.HasFiles || only != "" && m.Name != only })
	if len(nodes) == 0 {
		return nil, nil, fmt.Errorf("input %s: no such node was started with --data-root; 'wasmr nodes' lists them", path)
	}
	listed := make([][]storage.File, len(nodes))
	var group errgroup.Group
	for i, m := range nodes {
		group.Go(func() (err error) {
			if m.State == member.Down {
				return fmt.Errorf("node %s is down, and may hold part of %s: start it, or name the others as %sHOST:PORT/%s", m.Name, path, storage.NodeScheme, pattern)
			}
			listed[i], err = wire.List.Call(ctx, c.rpc, m.Name, pattern)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	holders = map[storage.File][]string{}
	for i, m := range nodes {
		for _, f := range listed[i] {
			if holders[f] == nil {
				files = append(files, f)
			}
			holders[f] = append(holders[f], m.Name)
		}
	}
	if len(files) == 0 {
		return nil, nil, fmt.Errorf("input %s matches no files under the nodes' data roots", path)
	}
	return files, holders, nil
}

// holdersOf returns the nodes whose own files a plan reads.
func holdersOf(plan *plan.Plan) []string {
	holders := map[string]bool{}
	for _, in := range plan.Inputs {
		for _, split := range in.Splits {
			if len(split.Pieces) > 0 && strings.HasPrefix(split.Pieces[0].File.Path, storage.NodeScheme) {
				holders[split.Pieces[0].Hosts[0]] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(holders))
}
