package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"wasmr/host/testhost"
)

func testHostCommand() *cli.Command {
	return &cli.Command{
		Name:   "testhost",
		Usage:  "run the job of an SDK's test, which talks on stdin and stdout",
		Hidden: true,
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			return testhost.Serve(c.Context, os.Stdin, os.Stdout)
		},
	}
}
