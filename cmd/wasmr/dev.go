package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"wasmr/cluster"
	"wasmr/cmd/wasmr/internal/dev"
	"wasmr/host/local"
	"wasmr/host/program"
	"wasmr/host/report"
	"wasmr/internal/scratch"
	"wasmr/internal/usage"
)

// devMode holds the flags of `wasmr dev`, and joins its node to its loop.
type devMode struct {
	options     jobOptions
	listen, web string
	dir         string // private, and removed at the end
	runner      local.Runner
	loop        dev.Loop
}

func devCommand() *cli.Command {
	d := &devMode{listen: "127.0.0.1:0", web: "127.0.0.1:0", loop: dev.Loop{Head: 10}}
	return &cli.Command{
		Name:      "dev",
		Usage:     "run one node and its web page, and rebuild and rerun a job at every save",
		ArgsUsage: "[DIR|JOB] [INPUT...]",
		Description: `DIR is the current directory by default; if that holds no job, only the node and the page run.
With no input, a piped stdin is read, or else DIR/data. The node also takes 'wasmr submit --cluster'.

Examples:
  wasmr dev
  wasmr dev myjob logs/ --limit 1000 --show-map count`,
		Flags: slices.Concat([]cli.Flag{
			newFlag("head", "show the first `N` lines of each run's output (default: 10)", store(&d.loop.Head, atLeast(0))),
			newFlag("listen", "run the node on `PORT` of loopback (default: a free one)", store(&d.listen, parseLoopback)),
			webFlag(&d.web, "a free port of loopback"),
			&cli.StringFlag{Name: "cluster", Usage: "rerun the job on the cluster of the node at `HOST:PORT`, and not on this node"},
			secretFileFlag(),
		}, d.options.flags()),
		Action: d.run,
	}
}

func (d *devMode) run(c *cli.Context) error {
	dir, remove, err := scratch.Temp(d.options.spec.Scratch)
	if err != nil {
		return err
	}
	defer remove()
	d.dir = dir
	if err := d.choose(c.Context, c.Args().First(), c.Args().Tail()); err != nil {
		return &usage.Error{Err: err}
	}
	stop, err := d.serve(c)
	if err != nil {
		return err
	}
	defer stop()
	if d.loop.Project == nil {
		fmt.Fprintln(os.Stderr, "This directory holds no job to watch. Ctrl-C stops the node.")
		<-c.Done()
		return c.Err()
	}
	d.loop.Runner, d.loop.Submit, d.loop.Fatal = d.runner, d.submit, closedPipe
	d.loop.Unshown = func(err error) bool { return !errors.Is(err, errShown) && !closedPipe(err) }
	return d.loop.Run(c.Context)
}

// choose settles what is run, if anything, and on which input.
func (d *devMode) choose(ctx context.Context, path string, inputs []string) (err error) {
	o, loop := &d.options, &d.loop
	o.spec.Source = cmp.Or(path, ".")
	loop.Inputs, loop.Files, loop.Report, loop.Dir = slices.Concat(inputs, o.args.inputs), o.args.files, o.report, d.dir
	loop.Project, err = openProject(o.spec.Source)
	if err != nil && path == "" && len(loop.Inputs) == 0 {
		return nil
	}
	if err == nil {
		err = untilStopped(ctx, loop.ChooseInput)
	}
	if err != nil {
		return err
	}
	o.args.inputs = loop.Inputs
	return o.checkReportPath()
}

func (d *devMode) submit(ctx context.Context, bundle program.Bundle, run local.Runner) error {
	o := &d.options
	o.spec.Program = bundle
	return o.run(ctx, func(ctx context.Context, spec local.Spec, watch func(report.Status)) (*report.Report, error) {
		o.args.hasStdin = d.loop.HasStdin()
		return run(ctx, spec, watch)
	})
}

func (d *devMode) state() cluster.DevState { return d.loop.State() }
