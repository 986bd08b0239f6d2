package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/report"
	"wasmr/internal/usage"
)

func cancelCommand() *cli.Command {
	return &cli.Command{
		Name:      "cancel",
		Usage:     "stop a job that is running on a cluster",
		ArgsUsage: "JOB",
		Description: `JOB is an id from 'wasmr jobs', or enough of its start or end. Ctrl-C stops a local job.

Example:
  wasmr cancel 3fa91c --cluster 10.0.0.1:7070`,
		Flags: append(clusterFlags(), jsonFlag()),
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			if c.Args().First() == "" {
				return usage.Errorf("the job's id is empty")
			}
			cluster, err := openCluster(c)
			if err != nil {
				return err
			}
			id, err := findJob(c.Context, cluster, c.Args().First())
			if err != nil {
				return err
			}
			rep, err := cluster.Cancel(c.Context, id)
			switch {
			case err != nil:
				return err
			case rep.State != report.Cancelled:
				return fmt.Errorf("job %s %s before it could be cancelled", id, rep.State)
			case c.Bool("json"):
				return printJSON(rep.Status)
			}
			return printText(show.Jobs([]report.Status{rep.Status}))
		},
	}
}
