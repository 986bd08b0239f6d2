package main

import (
	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/job"
)

func inspectCommand() *cli.Command {
	var spec job.Spec
	return &cli.Command{
		Name:      "inspect",
		Usage:     "show a plugin's parameters, inputs, stages and outputs",
		ArgsUsage: "JOB.wasm|DIR",
		Description: `Example:
  wasmr inspect grep.wasm`,
		Flags: []cli.Flag{paramFlag(&spec), memoryFlag(&spec), timeoutFlag(&spec), jsonFlag()},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			module, remove, err := moduleOf(c.Context, c.Args().First())
			if err != nil {
				return err
			}
			defer remove()
			spec.Module = module
			manifest, err := job.Describe(c.Context, spec)
			if err != nil {
				return err
			}
			if c.Bool("json") {
				return printJSON(show.ManifestJSON(manifest))
			}
			return printText(show.Manifest(manifest))
		},
	}
}
