package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/hadoop/pipe"
	"wasmr/host/local"
	"wasmr/host/report"
	"wasmr/internal/ospipe"
	"wasmr/internal/usage"
)

func pipeCommand() *cli.Command {
	var o jobOptions
	var step pipe.Request
	var binary, jar string
	return &cli.Command{
		Name:      "pipe",
		Usage:     "run a plugin under Hadoop or Spark",
		ArgsUsage: "map|join|combine|reduce JOB, or hadoop JOB [INPUT...] -o DIR",
		Description: `map, join, combine and reduce run one step from stdin to stdout. Sorting the lines by their bytes is the shuffle.
hadoop prints the commands that run the whole job on a Hadoop cluster.

Examples:
  wasmr pipe map wordcount.wasm <book.txt | LC_ALL=C sort | wasmr pipe reduce wordcount.wasm
  wasmr pipe hadoop wordcount.wasm /data/books -o /data/counts --reducers 8 | sh`,
		Flags: append(o.only("input", "output", "param", "file", "format", "input-format", "separator", "scratch", "task-timeout"),
			newFlag("reducers", "use `N` reducers in each stage that fixes no count (default: 1)", store(&o.spec.Reducers, atLeast(1))),
			newFlag("memory", fmt.Sprintf("stay within `SIZE` in each step (default: %dMiB)", pipe.DefaultMemory>>20), store(&o.spec.Memory, parseSize)),
			newFlag("stage", "run a step of the stage `NAME`, if the plugin has several", store(&step.Stage, parseText)),
			newFlag("source", "map the stage's source number `N`, from 0", store(&step.Source, atLeast(0))),
			newFlag("binary", "have Hadoop ship the wasmr at `PATH` to its machines (default: this one)", store(&binary, parseText)),
			newFlag("jar", "have Hadoop run the Streaming jar at `PATH` (default: the one under $HADOOP_HOME)", store(&jar, parseText)),
		),
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 2, math.MaxInt); err != nil {
				return err
			}
			spec := o.spec
			o.args.inputs = slices.Concat(c.Args().Slice()[2:], o.args.inputs)
			bundle, remove, err := bundleOf(c.Context, c.Args().Get(1))
			if err != nil {
				return err
			}
			defer remove()
			spec.Source, spec.Program, spec.Bind = c.Args().Get(1), bundle, o.args.bindAllButInputs
			step.Action = pipe.Action(c.Args().First())
			switch {
			case step.Action == "hadoop":
				spec.Bind = o.args.bind
				return printRecipe(c.Context, spec, o.args.reading, binary, jar)
			case !slices.Contains(pipe.Actions, step.Action):
				return usage.Errorf("pipe takes map, join, combine, reduce or hadoop, not %q", step.Action)
			case len(o.args.inputs) > 0 || spec.Output != "":
				return usage.Errorf("pipe %s reads stdin and writes stdout", step.Action)
			}
			return runStep(c.Context, spec, step)
		},
	}
}

const pipeSize = 1 << 20

func runStep(ctx context.Context, spec local.Spec, step pipe.Request) error {
	ospipe.Widen(os.Stdin, pipeSize)
	ospipe.Widen(os.Stdout, pipeSize)
	stdout, stderr := show.Stdout(), blockWriter{}
	spec.Stdin, spec.Stdout, step.Stderr = os.Stdin, stdout, stderr
	err := cmp.Or(pipe.Run(ctx, spec, step), stdout.Close())
	if failure, ok := errors.AsType[*report.Failure](err); ok {
		fmt.Fprint(os.Stderr, "The ", step.Action, " step failed\n", show.Failure(failure))
		return errShown
	}
	return err
}

// blockWriter is stderr, for text that comes from a plugin.
type blockWriter struct{}

func (blockWriter) Write(text []byte) (int, error) {
	_, err := os.Stderr.WriteString(show.Block(string(text)))
	return len(text), err
}

func printRecipe(ctx context.Context, spec local.Spec, reading readingArgs, binary, jar string) (err error) {
	if binary == "" && runtime.GOOS != "linux" {
		return usage.Errorf("this wasmr does not run on Linux: give --binary with one that runs on the cluster's machines")
	}
	if binary == "" {
		binary, err = os.Executable()
		if err != nil {
			return err
		}
	}
	recipe, err := pipe.Hadoop(ctx, spec, pipe.Cluster{Binary: binary, Flags: stepFlags(spec, reading)})
	if err != nil {
		return err
	}
	if jar == "" {
		jar = `"$HADOOP_HOME"/share/hadoop/tools/lib/hadoop-streaming-*.jar`
	} else {
		jar = show.Command([]string{jar})
	}
	return printText(recipe.Script(jar, show.Command))
}

// stepFlags returns the flags that hold for every step.
func stepFlags(spec local.Spec, reading readingArgs) (flags []string) {
	if spec.Format != "" {
		flags = append(flags, "--format", spec.Format)
	}
	for _, format := range reading.format {
		flags = append(flags, "--input-format", format)
	}
	for _, separator := range reading.separator {
		escaped := fmt.Sprintf("%q", separator)
		flags = append(flags, "--separator", strings.ReplaceAll(escaped[1:len(escaped)-1], `\"`, `"`))
	}
	if spec.Memory > 0 {
		flags = append(flags, "--memory", fmt.Sprint(spec.Memory))
	}
	if spec.Scratch != "" {
		flags = append(flags, "--scratch", spec.Scratch)
	}
	if spec.TaskTimeout != 0 {
		flags = append(flags, "--task-timeout", max(spec.TaskTimeout, 0).String())
	}
	return flags
}
