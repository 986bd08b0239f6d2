package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/conform"
	"wasmr/cmd/wasmr/internal/show"
)

func conformCommand() *cli.Command {
	return &cli.Command{
		Name:      "conform",
		Usage:     "check that a job written with a new SDK keeps the ABI",
		ArgsUsage: "JOB",
		Description: `The plugin reads lines, splits them at space, tab, LF, FF and CR, emits each word with 1,
and sums the counts. If it has the parameter "plan", the rest of the model is checked too.

Example:
  wasmr conform wordcount.wasm`,
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			bundle, remove, err := bundleOf(c.Context, c.Args().First())
			if err != nil {
				return err
			}
			defer remove()
			checks, failed := 0, 0
			err = conform.Run(c.Context, c.Args().First(), bundle, func(check string, fault error) {
				checks++
				if fault == nil {
					fmt.Println("ok  ", check)
					return
				}
				failed++
				fmt.Printf("FAIL %s: %s\n", check, show.Line(fault.Error()))
			})
			if err == nil && failed > 0 {
				err = fmt.Errorf("%d of %d checks failed", failed, checks)
			}
			return err
		},
	}
}
