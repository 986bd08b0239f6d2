package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/local"
	"wasmr/host/program"
	"wasmr/host/report"
	"wasmr/host/report/history"
	"wasmr/host/script"
	"wasmr/internal/usage"
)

func submitCommand() *cli.Command {
	var o jobOptions
	var expression script.Expression
	return &cli.Command{
		Name:      "submit",
		Usage:     "run a job",
		ArgsUsage: "JOB [INPUT...], or -e EXPRESSION [INPUT...]",
		Description: `JOB is a .wasm, .py, .js or .ts file, or a directory of source, which is built first.
Flags may come anywhere. With no input, a piped stdin is read; with no --output, records go to stdout.

Examples:
  wasmr submit wordcount.py books/ -o counts
  zcat access.log.gz | wasmr submit grep.wasm -p pattern=timeout | head
  wasmr submit join.wasm -i users=users.csv -i 'orders=orders/**/*.csv.gz' -o joined
  wasmr submit -e '[(word, 1) for word in line.split()]' --fold sum books/`,
		Flags: slices.Concat(o.flags(), expressionFlags(&expression), clusterFlags(), []cli.Flag{detachFlag(&o.spec)}),
		Action: func(c *cli.Context) error {
			inputs := c.Args().Slice()
			bundle := func() (program.Bundle, func(), error) { return expressionBundle(expression) }
			switch {
			case expression.Text != "":
				o.spec.Name = cmp.Or(o.spec.Name, "expression")
			case expression != script.Expression{}:
				return usage.Errorf("--fold and --records go with --expr")
			default:
				if err := wantArgs(c, 1, math.MaxInt); err != nil {
					return err
				}
				o.spec.Source, inputs = inputs[0], inputs[1:]
				bundle = func() (program.Bundle, func(), error) { return bundleOf(c.Context, o.spec.Source) }
			}
			run, err := runner(c)
			if err != nil {
				return err
			}
			o.owner, o.args.inputs = jobOwner(c), slices.Concat(inputs, o.args.inputs)
			return o.buildAndRun(c.Context, bundle, run)
		},
	}
}

func expressionFlags(e *script.Expression) []cli.Flag {
	return []cli.Flag{
		newFlag("expr e", "map each record by the Python `EXPRESSION`, in place of a JOB", store(&e.Text, parseText)),
		newFlag("fold", "fold the values that --expr gives each key by `NAME`, such as sum, count or min,max", store(&e.Fold, parseText)),
		newFlag("records", "give --expr the records of `FORMAT` (default: lines)", store(&e.Records, parseText)),
	}
}

// buildAndRun is run for a spec that has no program yet.
func (o *jobOptions) buildAndRun(ctx context.Context, build func() (program.Bundle, func(), error), run local.Runner) error {
	if err := o.checkReportPath(); err != nil {
		return err
	}
	bundle, remove, err := build()
	if err != nil {
		return errors.Join(err, writeReport(o.report, unstarted(ctx, report.NewID(o.owner), err)))
	}
	defer remove()
	o.spec.Program = bundle
	return o.run(ctx, run)
}

// run runs the job with progress, a place in the history, a closing summary and a report.
func (o *jobOptions) run(ctx context.Context, run local.Runner) error {
	spec := o.spec
	spec.Program.Profiled = o.profile != ""
	progress := show.NewProgress(os.Stderr, o.quiet)
	stdout := progress.Stdout()
	spec.ID, spec.Stdout = report.NewID(o.owner), stdout
	if offersInput(os.Stdin, len(o.args.inputs) > 0 || spec.Bind != nil) {
		spec.Stdin, o.args.hasStdin = os.Stdin, true
	}
	if spec.Bind == nil {
		spec.Bind, spec.ListAhead = o.args.bind, o.args.plainInputs()
	}
	entry := history.Default().NewEntry(spec.ID)
	spec.ReplayDir = entry.ReplayDir()

	rep, err := run(ctx, spec, func(status report.Status) {
		progress.Update(status)
		if !spec.Detach {
			entry.Update(status)
		}
	})
	progress.Stop()
	if closeErr := stdout.Close(); err == nil {
		err = closeErr
	}
	if rep == nil {
		return errors.Join(err, writeReport(o.report, unstarted(ctx, spec.ID, err)))
	}

	if !rep.State.Ended() { // it is detached
		return errors.Join(writeReport(o.report, rep), printText(rep.ID+"\n"))
	}

	historyErr := entry.Finish(rep, o.replaySettings(rep))
	if historyErr != nil && !o.quiet {
		warn("this job is not in the history: %v", historyErr)
	}
	reportErr := errors.Join(writeReport(o.report, rep), writeProfile(o.profile, rep))
	if !closedPipe(err) {
		summary := show.Summary{Report: rep, Quiet: o.quiet}
		if historyErr == nil {
			summary.Replay = replayArgs(rep, spec.Source)
		}
		fmt.Fprint(os.Stderr, summary)
	}
	switch {
	case reportErr != nil:
		return reportErr
	case rep.State != report.Succeeded:
		return errors.Join(errShown, err)
	}
	return err
}

// replaySettings returns what a replay of the job's failure, if it has one, needs of the flags.
func (o *jobOptions) replaySettings(rep *report.Report) history.Settings {
	settings := history.Settings{Params: o.spec.Params, TaskTimeout: o.spec.TaskTimeout, Slots: o.spec.Slots, Memory: o.spec.Memory}
	if rep.Failure != nil && rep.Failure.Replay != nil {
		settings.Reading, _ = o.args.reading.options(readInputs(rep.Failure.Replay.Manifest)) // the job began with them
	}
	return settings
}

// offersInput reports whether stdin may be read. The /dev/null of a cron job counts only if it could
// have been named, lest a forgotten input give an empty output.
func offersInput(stdin *os.File, inputsNamed bool) bool {
	if inputsNamed {
		return !term.IsTerminal(int(stdin.Fd()))
	}
	info, err := stdin.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}

// replayArgs returns the command that runs a failed job's record again, if there is one.
func replayArgs(rep *report.Report, module string) []string {
	if rep.Failure == nil || rep.Failure.Replay == nil || module == "" {
		return nil
	}
	return []string{"wasmr", "replay", rep.ID, show.Operand(module)}
}
