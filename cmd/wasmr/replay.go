package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/local"
	"wasmr/host/report"
	"wasmr/host/report/history"
)

func replayCommand() *cli.Command {
	var given local.Spec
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
			spec := local.Spec{Source: "the kept plugin", Params: saved.Params, Bind: local.Bindings{Reading: saved.Reading}.Bind, Stdout: stdout}
			if spec.Params == nil {
				spec.Params = map[string]string{}
			}
			maps.Copy(spec.Params, given.Params)
			spec.Slots, spec.Memory = saved.Slots, cmp.Or(given.Memory, saved.Memory)
			spec.Program, spec.TaskTimeout = saved.Task.Program, cmp.Or(given.TaskTimeout, saved.TaskTimeout)
			if c.NArg() == 2 {
				bundle, remove, err := bundleOf(c.Context, c.Args().Get(1))
				if err != nil {
					return err
				}
				defer remove()
				spec.Source, spec.Program = c.Args().Get(1), bundle
			}

			result, err := local.Replay(c.Context, spec, saved.Task)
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
