package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"wasmr/cluster"
	"wasmr/cmd/wasmr/internal/project"
	"wasmr/cmd/wasmr/internal/show"
	"wasmr/cmd/wasmr/internal/watch"
	"wasmr/host/local"
	"wasmr/host/program"
	"wasmr/host/report"
	"wasmr/internal/scratch"
	"wasmr/internal/usage"
)

// sampleDir is where a project keeps the input that dev mode reads if it is given none.
const sampleDir = "data"

// devMode reruns one job at every save.
type devMode struct {
	options     jobOptions
	head        int
	listen, web string

	project *project.Project // nil if the user builds the module
	dir     string           // private, and removed at the end
	stdin   string           // a file that holds what was piped in
	module  string
	runner  local.Runner
	watcher *watch.Watcher

	mu     sync.Mutex
	latest cluster.DevState
}

func devCommand() *cli.Command {
	d := &devMode{head: 10, listen: "127.0.0.1:0", web: "127.0.0.1:0", watcher: watch.New()}
	return &cli.Command{
		Name:      "dev",
		Usage:     "run one node and its web page, and rebuild and rerun a job at every save",
		ArgsUsage: "[DIR|JOB.wasm] [INPUT...]",
		Description: `DIR is the current directory by default; if that holds no job, only the node and the page run.
With no input, a piped stdin is read, or else DIR/data. The node also takes 'wasmr submit --cluster'.

Examples:
  wasmr dev
  wasmr dev myjob logs/ --limit 1000 --show-map count`,
		Flags: slices.Concat([]cli.Flag{
			newFlag("head", "show the first `N` lines of each run's output (default: 10)", store(&d.head, atLeast(0))),
			newFlag("listen", "run the node on `PORT` of loopback (default: a free one)", store(&d.listen, parseLoopback)),
			webFlag(&d.web, "a free port of loopback"),
			&cli.StringFlag{Name: "cluster", Usage: "rerun the job on the cluster of the node at `HOST:PORT`, and not on this node"},
			secretFileFlag(),
		}, d.options.flags()),
		Action: func(c *cli.Context) error {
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
			if d.options.spec.Source == "" {
				fmt.Fprintln(os.Stderr, "This directory holds no job to watch. Ctrl-C stops the node.")
				<-c.Done()
				return c.Err()
			}
			return d.loop(c.Context)
		},
	}
}

// choose settles what is run, and on which input.
func (d *devMode) choose(ctx context.Context, path string, inputs []string) (err error) {
	o := &d.options
	o.spec.Source, d.module = cmp.Or(path, "."), path
	o.args.inputs = slices.Concat(inputs, o.args.inputs)
	if isDir(o.spec.Source) {
		if d.project, err = project.Open(o.spec.Source); err != nil && path == "" && len(o.args.inputs) == 0 {
			o.spec.Source = ""
			return nil
		} else if err != nil {
			return err
		}
		d.module = filepath.Join(d.dir, d.project.Name())
	} else if _, err := os.Stat(path); err != nil {
		return err
	}
	if err := d.keepStdin(ctx); err != nil {
		return err
	}
	if samples := filepath.Join(o.spec.Source, sampleDir); len(o.args.inputs) == 0 && d.stdin == "" && isDir(samples) {
		o.args.inputs = []string{samples}
	}
	return o.checkReportPath()
}

// loop runs the job until ctx ends. A save cancels the run that it has made stale.
func (d *devMode) loop(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	d.watchInputs()
	d.watchSources(ctx, time.Now())
	fmt.Fprintf(os.Stderr, "Watching %s. Ctrl-C stops.\n", show.Line(show.Command(append([]string{d.options.spec.Source}, d.options.args.inputs...))))
	for cause := "first run"; ; {
		started := time.Now()
		fmt.Fprintf(os.Stderr, "\n--- %s %s\n", started.Format(time.TimeOnly), show.Line(cause))
		running, cancel := context.WithCancel(ctx)
		var run sync.WaitGroup
		run.Go(func() {
			if err := d.runOnce(running); closedPipe(err) {
				stop(err)
			} else if running.Err() == nil {
				fmt.Fprintf(os.Stderr, "Took %s. Waiting for a save.\n", show.Duration(time.Since(started)))
				d.watchSources(running, started)
			}
		})
		changed, err := d.watcher.Wait(ctx)
		cancel()
		run.Wait()
		if err != nil {
			return err
		}
		cause = filepath.Base(changed) + " changed"
	}
}

// runOnce builds the job, runs it, and shows what came of that.
func (d *devMode) runOnce(ctx context.Context) (err error) {
	outcome, before := cluster.DevState{}, d.state()
	before.Busy = true
	d.publish(before)
	defer func() { d.publish(outcome) }()

	if d.project != nil {
		err = build(ctx, d.project, d.module)
	}
	if err == nil {
		d.options.spec.Program, err = program.OpenPlugin(d.module)
	}
	if err == nil {
		err = d.options.run(ctx, func(ctx context.Context, spec local.Spec, watch func(report.Status)) (rep *report.Report, err error) {
			outcome.Job = spec.ID
			rep, outcome.Results, err = d.sample(ctx, spec, watch)
			return rep, err
		})
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, errShown) && !closedPipe(err) {
		warn("%v", err)
		outcome.Problem = err.Error()
	}
	if failed, ok := errors.AsType[*project.CompileError](err); ok {
		outcome.Problem = failed.Output
	}
	return err
}

// sample runs a job to its end, but prints and returns only the start of its output.
func (d *devMode) sample(ctx context.Context, spec local.Spec, watch func(report.Status)) (*report.Report, string, error) {
	stdout, first := spec.Stdout, &firstLines{wanted: d.head}
	spec.Stdin, spec.Stdout = nil, first
	if d.stdin != "" {
		stdin, err := os.Open(d.stdin)
		if err != nil {
			return nil, "", err
		}
		defer func() { _ = stdin.Close() }() // it is only read
		spec.Stdin = stdin
	}
	d.options.args.hasStdin = spec.Stdin != nil
	rep, err := d.runner(ctx, spec, watch)
	if err != nil {
		return rep, "", err
	}
	if spec.Output != "" {
		d.options.spec.Overwrite = true // what is there now is this run's
		first.readFrom(ctx, spec.Output)
	}
	_, err = io.WriteString(stdout, first.String())
	return rep, first.String(), err
}

func (d *devMode) publish(state cluster.DevState) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latest = state
}

func (d *devMode) state() cluster.DevState {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.latest
}
