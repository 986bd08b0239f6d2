package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/wire"
	"wasmr/host/input"
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

// Run is a local.Runner: it runs a job on the cluster. Under Spec.Detach it may return a report whose
// job is still running.
func (c *Client) Run(ctx context.Context, spec local.Spec, watch func(report.Status)) (*report.Report, error) {
	switch {
	case spec.Resume:
		return nil, usage.Errorf("--resume is for local runs; a cluster keeps a job's finished work by itself while the job runs")
	case spec.Detach && !storage.IsRemote(spec.Output):
		return nil, usage.Errorf("--detach needs an s3:// or hdfs:// output, since any other is written by this process")
	}
	nodes, err := c.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	session, err := local.Open(ctx, spec, local.Options{
		Nodes: func(ctx context.Context, in abi.Input, paths []string, opts input.PlanOptions) (plan.Input, error) {
			return c.planOnNodes(ctx, nodes, in, paths, opts)
		},
	})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	f := &follower{Client: c, session: session, watch: watch, peers: []string{c.addr}}
	if err := f.prepare(ctx, spec, nodes); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	rep, err := f.follow(ctx)
	if rep != nil && rep.Failure != nil {
		rep.Failure.Replay = f.blobs.localReplay(rep.Failure.Replay)
	}
	if rep != nil {
		session.Conclude(rep)
	}
	return rep, err
}

// prepare makes the submission: the whole plan, with this machine's files as blobs.
func (f *follower) prepare(ctx context.Context, spec local.Spec, nodes []member.Member) error {
	p := f.session.Plan
	err := f.session.Cut(ctx,
		func(i int, split plan.Split) { p.Inputs[i].Splits = append(p.Inputs[i].Splits, split) },
		func(i int) { p.Inputs[i].Complete = true })
	if err != nil {
		return err
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(m member.Member) bool { return m.State != member.Up })
	p.Slots, p.Memory = 0, 0
	for _, m := range nodes {
		p.Slots += m.Slots
		f.learn(m.Name)
	}
	if p.Slots = max(p.Slots, 1); len(nodes) == 1 {
		p.Memory = nodes[0].Memory // with no network to cross, small shuffles need no compression
	}
	if holders := holdersOf(p); len(holders) > 0 {
		p.Notes = append(p.Notes, "input lies on "+strings.Join(holders, ", "))
	}
	if spec.Slots > 0 || spec.Memory > 0 {
		p.Notes = append(p.Notes, "--slots and --memory do not reach the nodes, which have their own")
	}
	f.submission = wire.Submission{Overwrite: spec.Overwrite, Detach: spec.Detach, Done: f.session.Presample(ctx)}
	f.submission.Plan, f.blobs, err = withBlobs(ctx, p, f.hasher)
	f.submission.Blobs = f.blobs.sizes()
	f.status = report.Status{ID: p.ID, Name: p.Name, State: report.Running, Started: p.Started, Output: p.Output}
	return err
}
