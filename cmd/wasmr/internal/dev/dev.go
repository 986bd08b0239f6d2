// Package dev rebuilds and reruns one job at every save.
package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"wasmr/cluster"
	"wasmr/cmd/wasmr/internal/project"
	"wasmr/cmd/wasmr/internal/show"
	"wasmr/cmd/wasmr/internal/watch"
	"wasmr/host/local"
	"wasmr/host/program"
	"wasmr/host/report"
)

// Loop is a job, and the state of its latest run. Set its fields before Run.
type Loop struct {
	Project       *project.Project
	Inputs, Files []string // as on the command line
	Report        string   // a file that each run writes
	Dir           string   // private, for the caller to remove
	Head          int      // the lines of output to show

	Runner local.Runner
	// Submit runs a program as `wasmr submit` would, through the given runner.
	Submit func(context.Context, program.Bundle, local.Runner) error
	// Unshown reports whether the user has yet to see an error, and Fatal whether it ends the loop.
	Unshown, Fatal func(error) bool

	stdin       string // a file that holds what was piped in
	wroteOutput bool
	watcher     *watch.Watcher

	mu     sync.Mutex
	latest cluster.DevState
}

// Run runs the job until ctx ends. A save cancels the run that it has made stale.
func (l *Loop) Run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	l.watcher = watch.New()
	l.watchInputs()
	l.watchSources(ctx, time.Now())
	fmt.Fprintf(os.Stderr, "Watching %s. Ctrl-C stops.\n", show.Line(show.Command(append([]string{l.Project.Path}, l.Inputs...))))
	for cause := "first run"; ; {
		started := time.Now()
		fmt.Fprintf(os.Stderr, "\n--- %s %s\n", started.Format(time.TimeOnly), show.Line(cause))
		running, cancel := context.WithCancel(ctx)
		var run sync.WaitGroup
		run.Go(func() {
			if err := l.runOnce(running); l.Fatal(err) {
				stop(err)
			} else if running.Err() == nil {
				fmt.Fprintf(os.Stderr, "Took %s. Waiting for a save.\n", show.Duration(time.Since(started)))
				l.watchSources(running, started)
			}
		})
		changed, err := l.watcher.Wait(ctx)
		cancel()
		run.Wait()
		if err != nil {
			return err
		}
		cause = filepath.Base(changed) + " changed"
	}
}

// runOnce builds the job, runs it, and shows what came of that.
func (l *Loop) runOnce(ctx context.Context) error {
	busy := l.State()
	busy.Busy = true
	l.publish(busy)
	var outcome cluster.DevState
	defer func() { l.publish(outcome) }()

	bundle, err := l.Project.Bundle(ctx, l.Dir)
	if err == nil {
		err = l.Submit(ctx, bundle, func(ctx context.Context, spec local.Spec, watch func(report.Status)) (rep *report.Report, err error) {
			outcome.Job = spec.ID
			rep, outcome.Results, err = l.sample(ctx, spec, watch)
			return rep, err
		})
	}
	if err != nil && ctx.Err() == nil && l.Unshown(err) {
		warn(err.Error())
		outcome.Problem = err.Error()
	}
	if failed, ok := errors.AsType[*project.CompileError](err); ok {
		outcome.Problem = failed.Output
	}
	return err
}

// sample runs a job to its end, but prints and returns only the start of its output.
func (l *Loop) sample(ctx context.Context, spec local.Spec, watch func(report.Status)) (*report.Report, string, error) {
	stdout, first := spec.Stdout, &firstLines{wanted: l.Head}
	spec.Stdin, spec.Stdout = nil, first
	spec.Overwrite = spec.Overwrite || l.wroteOutput && spec.Grow == ""
	if l.stdin != "" {
		stdin, err := os.Open(l.stdin)
		if err != nil {
			return nil, "", err
		}
		defer func() { _ = stdin.Close() }() // it is only read
		spec.Stdin = stdin
	}
	rep, err := l.Runner(ctx, spec, watch)
	if err != nil {
		return rep, "", err
	}
	if spec.Output != "" {
		l.wroteOutput = true
		first.readFrom(ctx, spec.Output)
	}
	_, err = io.WriteString(stdout, first.String())
	return rep, first.String(), err
}

func (l *Loop) publish(state cluster.DevState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = state
}

// State returns what the web page shows of the latest run.
func (l *Loop) State() cluster.DevState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest
}

func warn(message string) { fmt.Fprintln(os.Stderr, "wasmr:", show.Message(message)) }
