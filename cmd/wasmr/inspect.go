package main

import (
	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/local"
	"wasmr/internal/usage"
)

func inspectCommand() *cli.Command {
	var spec local.Spec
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
			bundle, remove, err := bundleOf(c.Context, c.Args().First())
			if err != nil {
				return err
			}
			defer remove()
			spec.Source, spec.Program = c.Args().First(), bundle
			loaded, err := local.Load(c.Context, spec)
			if err != nil {
				return err
			}
			defer loaded.Close()
			if c.Bool("json") {
				return printJSON(show.ManifestJSON(loaded.Manifest))
			}
			outline, err := loaded.Outline()
			if err != nil {
				return &usage.Error{Err: err}
			}
			return printText(show.Manifest(loaded.Manifest) + show.Plan(outline))
		},
	}
}
