package main

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"wasmr/host/hadoop/streaming"
	"wasmr/internal/usage"
)

type streamingOptions struct {
	jobOptions
	sandbox   bool
	hadoopLog bool
}

func streamingCommand() *cli.Command {
	var o streamingOptions
	flags := o.only("overwrite", "split-size", "slots", "memory", "scratch", "spill-codec", "no-combine", "task-timeout", "max-attempts", "report", "quiet")
	flags = append(flags,
		boolFlag(&o.sandbox, "sandbox", "run Python commands in the sandboxed Python, as a cluster does, and refuse other native programs"),
		boolFlag(&o.hadoopLog, "hadoop-log", "print progress and counters as Hadoop's client does, for tools that read them"),
	)
	command := &cli.Command{
		Name:      "streaming",
		Usage:     "run a Hadoop Streaming command line",
		ArgsUsage: "-input PATH -output DIR -mapper COMMAND [-reducer COMMAND] ...",
		Description: `It takes what follows "hadoop jar hadoop-streaming.jar", and the flags below. Hadoop's are:
  -input PATH...  -output DIR  -mapper COMMAND  -combiner COMMAND  -reducer COMMAND|aggregate|NONE
  -numReduceTasks N  -partitioner CLASS  -inputformat CLASS  -outputformat CLASS  -io text|keyonlytext
  -D NAME=VALUE  -conf FILE  -cmdenv NAME=VALUE  -files PATH[#NAME],...  -archives PATH[#NAME],...  -lazyOutput

A COMMAND is a WASI module, which is sandboxed, or any program, which is not and runs only on this machine.
On a cluster, or with --sandbox, a Python script runs in wasmr's own sandboxed Python.

Examples:
  wasmr streaming -input books -output counts -mapper 'python3 map.py' -reducer 'python3 reduce.py'
  wasmr streaming -input books -output counts -mapper words.wasm -reducer aggregate -numReduceTasks 4`,
		Flags:           append(flags, clusterFlags()...),
		SkipFlagParsing: true,
	}
	// Once Hadoop's flags are out, the command runs again on the rest, as any other command does.
	command.Action = func(c *cli.Context) error {
		args, others, err := streaming.Parse(c.Args().Slice())
		if err != nil {
			return &usage.Error{Err: err}
		}
		again := *command
		again.HelpName = ""
		again.SkipFlagParsing, again.Action = false, func(c *cli.Context) error { return o.stream(c, args) }
		app := newApp()
		app.Commands = []*cli.Command{&again}
		others, err = arrange(app, append([]string{app.Name, command.Name}, others...))
		if err != nil {
			return err
		}
		return app.RunContext(c.Context, others)
	}
	return command
}

func (o *streamingOptions) stream(c *cli.Context, args *streaming.Args) error {
	if c.NArg() > 0 {
		return usage.Errorf("streaming does not expect the argument %q; quote a command that has several words", c.Args().First())
	}
	run, err := runner(c)
	if err != nil {
		return err
	}
	prepared, err := args.Prepare(c.Context, o.spec, o.sandbox || c.String("cluster") != "")
	if err != nil {
		return err
	}
	defer prepared.Close()
	if len(prepared.Ignored) > 0 && !o.quiet {
		warn("ignored, since they mean nothing here: %s", strings.Join(prepared.Ignored, ", "))
	}
	o.spec, o.owner = prepared.Spec, jobOwner(c)
	if err := o.checkReportPath(); err != nil {
		return err
	}
	run = streaming.WithAdvice(run)
	if o.hadoopLog {
		run, o.quiet = streaming.WithClientLog(run, os.Stderr), true
	}
	return o.run(c.Context, run)
}
