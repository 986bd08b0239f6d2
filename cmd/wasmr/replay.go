package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/job"
	"wasmr/host/report"
	"wasmr/host/report/history"
)

func replayCommand() *cli.Command {
	var given job.Spec
	return &cli.Command{
		Name:      "replay",
		Usage:     "run the record or group that failed a job again, alone",
		ArgsUsage: "[JOB [JOB.wasm|DIR]]",
		Description: `It prints what the plugin emits, or how it fails. Name a rebuilt plugin, or its source, to try a fix;
without one, a kept copy of the plugin that failed is run. Without JOB, the newest job is meant.

Example:
  wasmr replay 3fa91c stats.wasm`,
		Flags: []cli.Flag{paramFlag(&given), memoryFlag(&given), timeoutFlag(&given)},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 2); err != nil {
				return err
			}
			store := history.Default()
			id, err := findJob(c.Context, store, c.Args().First())
			if err != nil {
				return err
			}
			saved, err := store.Replay(c.Context, id)
			if err != nil {
				return err
			}
			stdout := show.Stdout()
			spec := saved.Job
			spec.Module, spec.Params = cmp.Or(c.Args().Get(1), saved.Task.Program.Module.File.Path), append(spec.Params, given.Params...)
			spec.Memory, spec.TaskTimeout = cmp.Or(given.Memory, spec.Memory), cmp.Or(given.TaskTimeout, spec.TaskTimeout)
			spec.Stdout = stdout

			module, remove, err := moduleOf(c.Context, spec.Module)
			if err != nil {
				return err
			}
			defer remove()
			spec.Module = module

			result, err := job.Replay(c.Context, spec, saved.Task)
			if failure, ok := errors.AsType[*report.Failure](err); ok {
				fmt.Fprint(os.Stderr, "It failed again.\n", show.Failure(failure))
				return errShown
			} else if err != nil {
				return err
			}
			fmt.Fprint(os.Stderr, show.Replayed(result))
			return stdout.Close()
		},
	}
}
