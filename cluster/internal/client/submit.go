package client

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
	"wasmr/host/input"
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/internal/scratch"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

// Run is a local.Runner: it runs a job on the cluster. Under Spec.Detach it may return a report whose
// job is still running.
func (c *Client) Run(ctx context.Context, spec local.Spec, watch func(report.Status)) (*report.Report, error) {
	if err := c.check(spec); err != nil {
		return nil, &usage.Error{Err: err}
	}
	entry, nodes, err := c.reach(ctx)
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
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(m member.Member) bool { return m.State != member.Up })
	removeCopies := func() {}
	defer func() { removeCopies() }()
	job, err := c.prepare(ctx, session, spec, nodes, func() (string, error) {
		dir, remove, err := scratch.Temp(spec.Scratch)
		if err == nil {
			removeCopies = remove
		}
		return dir, err
	})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	job.Watch, job.durable = watch, session.Committer.Durable()
	job.Nodes = []string{entry}
	for _, m := range nodes {
		job.Nodes = append(job.Nodes, m.Name)
	}
	rep, err := c.Follow(ctx, job)
	if rep == nil {
		return nil, err
	}
	if rep.Failure != nil {
		rep.Failure.Replay = job.blobs.localReplay(rep.Failure.Replay)
	}
	session.Conclude(rep)
	return rep, err
}

// check refuses what can be refused before the output is claimed.
func (c *Client) check(spec local.Spec) error {
	shared := storage.IsRemote(spec.Output)
	switch {
	case spec.Detach && !shared:
		return usage.Errorf("--detach needs an s3:// or hdfs:// output, since any other is written by this process")
	case shared:
		return c.user.CheckOutput(spec.Output)
	}
	return nil
}

// prepare makes the submission: the whole plan, with this machine's files as blobs.
func (c *Client) prepare(ctx context.Context, session *local.Session, spec local.Spec, nodes []member.Member, tempDir func() (string, error)) (Job, error) {
	p := session.Plan
	err := session.Cut(ctx,
		func(i int, split plan.Split) { p.Inputs[i].Splits = append(p.Inputs[i].Splits, split) },
		func(i int) { p.Inputs[i].Complete = true })
	if err != nil {
		return Job{}, err
	}
	if err := c.fetchURLs(ctx, p, nodes, tempDir); err != nil {
		return Job{}, err
	}
	sizeFor(p, nodes)
	if holders := holdersOf(p); len(holders) > 0 {
		p.Notes = append(p.Notes, "input lies on "+strings.Join(holders, ", "))
	}
	if spec.Slots > 0 || spec.Memory > 0 {
		p.Notes = append(p.Notes, "--slots and --memory do not reach the nodes, which have their own")
	}
	submission := wire.Submission{
		Plan: p, Overwrite: spec.Overwrite, Grow: spec.Grow, Fingerprint: session.Fingerprint,
		Reuse: reuseOf(spec, session), Detach: spec.Detach, Done: session.Presample(ctx),
	}
	return c.NewJob(ctx, submission, sessionOutput{session})
}

// reuseOf says what the nodes are to keep of a job's tasks, and makes the plan agree.
func reuseOf(spec local.Spec, session *local.Session) wire.Reuse {
	p := session.Plan
	if spec.Reuse != "" {
		p.TaskPerSplit = true
		return wire.Reuse{Keep: true}
	}
	if spec.Resume && session.Fingerprint == "" {
		p.Notes = append(p.Notes, "a job that reads a pipe cannot be resumed, so it starts from the beginning")
	}
	return wire.Reuse{Point: session.Fingerprint, Resume: spec.Resume}
}

// NewJob readies a submission whose plan still names this machine's files.
func (c *Client) NewJob(ctx context.Context, submission wire.Submission, output Output) (job Job, err error) {
	job = Job{Submission: submission, Output: output}
	job.Submission.Plan, job.blobs, err = withBlobs(ctx, submission.Plan, c.hasher)
	job.Submission.Blobs = job.blobs.sizes()
	return job, err
}

// sizeFor gives a plan the cluster's size in place of this machine's.
func sizeFor(p *plan.Plan, nodes []member.Member) {
	slots := 0
	var slotMemory []int64
	for _, m := range nodes {
		slots += m.Slots
		slotMemory = append(slotMemory, m.Memory/int64(max(m.Slots, 1)))
	}
	p.Slots, p.Memory = max(slots, 1), 0
	if len(nodes) > 0 {
		p.Memory = slices.Min(slotMemory) * int64(slots) // any task may get the smallest slot
	}
	// A shuffle that crosses a network is worth compressing, even if it fits in memory.
	if len(nodes) > 1 && slices.ContainsFunc(nodes, isBeyondLoopback) {
		p.SpillCodec = cmp.Or(p.SpillCodec, "s2")
	}
}

func isBeyondLoopback(m member.Member) bool {
	address, err := netip.ParseAddrPort(m.Name)
	return err != nil || !address.Addr().IsLoopback()
}

// sessionOutput is the Output of a session.
type sessionOutput struct{ *local.Session }

func (s sessionOutput) AttemptDir(attempt string) string { return s.Committer.AttemptDir(attempt) }

func (s sessionOutput) Accept(ctx context.Context, a commit.Attempt) error {
	return s.Committer.Accept(ctx, a)
}
