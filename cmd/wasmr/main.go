// Command wasmr runs MapReduce jobs that are written as WebAssembly plugins.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/early"
	"wasmr/host/hadoop/streaming/command"
	"wasmr/host/program"
	"wasmr/host/script"
	"wasmr/host/testhost"
	"wasmr/host/worker"
	"wasmr/internal/usage"
)

// version is set by the Makefile.
var version = "dev"

const (
	exitFailed      = 1
	exitBadCall     = 2
	exitInterrupted = 130
)

// errShown marks an error that a command has already explained.
var errShown = errors.New("already shown")

func commands() []*cli.Command {
	return []*cli.Command{
		initCommand(),
		buildCommand(),
		devCommand(),
		submitCommand(),
		inspectCommand(),
		catCommand(),
		schemaCommand(),
		jobsCommand(),
		statusCommand(),
		logsCommand(),
		replayCommand(),
		nodeCommand(),
		nodesCommand(),
		cancelCommand(),
		secretCommand(),
		streamingCommand(),
		pipeCommand(),
		conformCommand(),
		completionCommand(),
		testHostCommand(),
	}
}

// registerPrograms adds the kinds of program that the engine does not know by itself.
func registerPrograms() {
	program.Register(command.ProgramKind, command.Load)
	program.Register(script.Kind, script.Load)
	program.Register(testhost.ProgramKind, testhost.Load)
}

func main() {
	registerPrograms()
	worker.RunIfChild()

	ctx := interruptible()
	app := newApp()
	args, err := arrange(app, os.Args)
	if err == nil {
		err = app.RunContext(ctx, args)
	}
	early.Stop()
	os.Exit(exitStatus(ctx, err))
}

// interruptible returns a context that ends at the first request to stop. A second request is not caught.
func interruptible() context.Context {
	// Once SIGPIPE is caught, a closed pipe is an error, which leaves time to clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		stops = append(stops, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stops...)
	context.AfterFunc(ctx, stop)
	return ctx
}

// untilStopped runs work, but does not wait for it after Ctrl-C, since a write to a pipe may block for ever.
func untilStopped(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func newApp() *cli.App {
	app := &cli.App{
		Name:     "wasmr",
		Usage:    "run MapReduce jobs written as WebAssembly plugins",
		Version:  version,
		Commands: commands(),
		Description: `Example:
  wasmr submit wordcount.wasm books/ -o counts`,
		DisableSliceFlagSeparator: true, // a glob may hold commas
		OnUsageError:              badFlag,
		ExitErrHandler:            func(*cli.Context, error) {},
	}
	for _, command := range app.Commands {
		command.OnUsageError = badFlag
		command.HideHelpCommand = true // a file may be named help
	}
	return app
}

func exitStatus(ctx context.Context, err error) int {
	switch {
	case err == nil || closedPipe(err):
		return 0
	case ctx.Err() != nil:
		return exitInterrupted
	}
	if !errors.Is(err, errShown) {
		warn("%v", err)
	}
	if usage.Is(err) {
		return exitBadCall
	}
	return exitFailed
}
