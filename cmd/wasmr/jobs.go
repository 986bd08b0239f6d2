package main

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/report"
	"wasmr/internal/usage"
)

// jobSource knows of jobs, past and present.
type jobSource interface {
	Jobs(ctx context.Context) ([]report.Status, error) // newest first
	Report(ctx context.Context, id string) (*report.Report, error)
}

func jobsCommand() *cli.Command {
	return &cli.Command{
		Name:  "jobs",
		Usage: "list recent jobs, newest first",
		Description: `Example:
  wasmr jobs --json | jq -r '.[] | select(.state == "failed") | .id'`,
		Flags: append(clusterFlags(), jsonFlag()),
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			source, err := openJobs(c)
			if err != nil {
				return err
			}
			jobs, err := source.Jobs(c.Context)
			if err != nil {
				return err
			}
			if c.Bool("json") {
				return printJSON(append([]report.Status{}, jobs...))
			}
			return printText(show.Jobs(jobs))
		},
	}
}

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "show a job's stages, counters and failure",
		ArgsUsage: "[JOB]",
		Description: `JOB is an id from 'wasmr jobs', or enough of its start or end. Without it, the newest job is shown.

Example:
  wasmr status 3fa91c`,
		Flags: append(clusterFlags(), jsonFlag()),
		Action: func(c *cli.Context) error {
			rep, err := namedReport(c, 1)
			if err != nil {
				return err
			}
			if c.Bool("json") {
				return printJSON(forScripts(rep))
			}
			return printText(show.Summary{Report: rep, Full: true}.String())
		},
	}
}

func logsCommand() *cli.Command {
	return &cli.Command{
		Name:      "logs",
		Usage:     "print what a job's plugin logged, and why attempts failed",
		ArgsUsage: "[JOB [TASK|ATTEMPT]]",
		Description: `Without JOB, the logs of the newest job are printed.

Example:
  wasmr logs 3fa91c s0-m-00003`,
		Flags: append(clusterFlags(), jsonFlag()),
		Action: func(c *cli.Context) error {
			rep, err := namedReport(c, 2)
			if err != nil {
				return err
			}
			only := c.Args().Get(1)
			attempts := slices.DeleteFunc(append([]report.Attempt{}, rep.Attempts...), func(a report.Attempt) bool {
				if only != "" {
					return a.ID != only && a.Task != only
				}
				return a.Log == "" && a.Error == ""
			})
			switch {
			case only != "" && len(attempts) == 0:
				return usage.Errorf("job %s has no task or attempt %q", rep.ID, only)
			case c.Bool("json"):
				return printJSON(attempts)
			case len(attempts) == 0:
				warn("job %s has logged nothing", rep.ID)
			}
			return printText(show.Logs(attempts))
		},
	}
}

// namedReport returns the report of the job that the first argument names.
func namedReport(c *cli.Context, mostArgs int) (*report.Report, error) {
	if err := wantArgs(c, 0, mostArgs); err != nil {
		return nil, err
	}
	source, err := openJobs(c)
	if err != nil {
		return nil, err
	}
	id, err := findJob(c.Context, source, c.Args().First())
	if err != nil {
		return nil, err
	}
	return source.Report(c.Context, id)
}

// findJob returns the id that starts or ends with part, or the newest if part is empty.
func findJob(ctx context.Context, source jobSource, part string) (string, error) {
	jobs, err := source.Jobs(ctx)
	if err != nil {
		return "", err
	}
	jobs = slices.DeleteFunc(jobs, func(s report.Status) bool {
		return !strings.HasPrefix(s.ID, part) && !strings.HasSuffix(s.ID, part)
	})
	switch {
	case len(jobs) == 0 && part == "":
		return "", usage.Errorf("there are no jobs yet")
	case len(jobs) == 0:
		return "", usage.Errorf("there is no job %q; 'wasmr jobs' lists them", part)
	case len(jobs) > 1 && part != "":
		return "", usage.Errorf("%q fits %d jobs; give more of the id", part, len(jobs))
	}
	return jobs[0].ID, nil
}
