package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/project"
	"wasmr/cmd/wasmr/internal/show"
	"wasmr/internal/usage"
)

func initCommand() *cli.Command {
	language, update := string(project.Go), false
	return &cli.Command{
		Name:      "init",
		Usage:     "start a job: a word count with sample data, a test and a copy of the SDK",
		ArgsUsage: "DIR",
		Description: `Example:
  wasmr init --lang python myjob`,
		Flags: []cli.Flag{
			newFlag("lang", "write the job in `LANGUAGE`: go, rust, python or js (default: go)", store(&language, parseText)),
			boolFlag(&update, "update-sdk", "only replace the copy of the SDK in an existing job with this version's"),
		},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			dir, err := parseText(c.Args().First())
			if err != nil {
				return usage.Errorf("DIR: %v", err)
			}
			if update {
				return updateSDK(dir)
			}
			if err := project.Create(dir, project.Language(language)); err != nil {
				return &usage.Error{Err: err}
			}
			test := project.Language(language).TestCommand()
			fmt.Fprintf(os.Stderr, "Wrote a word count. Next:\n  %s\n  %s\n  wasmr dev\n", show.Command([]string{"cd", show.Operand(dir)}), test)
			return nil
		},
	}
}

func updateSDK(dir string) error {
	p, err := project.Open(dir)
	if err != nil {
		return err
	}
	return p.UpdateSDK()
}
