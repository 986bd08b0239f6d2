package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"wasmr/host/commit"
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/reuse"
	"wasmr/internal/usage"
)

// jobOptions holds the flags of every command that runs a job.
type jobOptions struct {
	spec    local.Spec
	args    jobArgs
	owner   string // of the credential that submits the job, if any
	report  string
	profile string
	quiet   bool
}

func (o *jobOptions) flags() []cli.Flag {
	s := &o.spec
	return slices.Concat([]cli.Flag{
		newFlag("input", "(or -i) read `[NAME=]PATH`: a file, directory, glob, URL, or - for stdin; repeatable", collect(&o.args.inputs, parseText)),
		newFlag("output o", "write part files and _SUCCESS to `DIR` (default: -, which is stdout)", store(&s.Output, parseOutput)),
		boolFlag(&s.Overwrite, "overwrite", "replace the output directory, once the job has succeeded"),
		growFlag(s, commit.OverwritePartitions, "replace the partitions that this job writes, and keep the others"),
		growFlag(s, commit.Append, "add this job's files to the output, unless an earlier run has added them"),
		newFlag("name", "show the job as `TEXT` in listings (default: its file's name)", store(&s.Name, parseText)),
		paramFlag(s),
		newFlag("file", "give the plugin the read-only side file `[NAME=]PATH`; repeatable", collect(&o.args.files, parseText)),
		newFlag("config", "read more flags from `FILE`, one on each line", store(new(string), parseText)),
		formatFlag(s),
		newFlag("partition-by", "write Hive-style directories by `COLUMN`, in place of the plugin's choice; repeatable", collect(&s.PartitionBy, parseText)),
		boolFlag(&s.RawCells, "raw-cells", "write CSV cells that a spreadsheet could run as they are, with no apostrophe before them"),
		newFlag("compress", "compress the output with `CODEC`: gzip, zstd, bzip2, lz4, snappy, deflate or none", store(&s.Compress, parseText)),
	}, o.args.reading.flags(), []cli.Flag{
		newFlag("reducers", "use `N` reducers in each stage that fixes no count (default: by input size)", store(&s.Reducers, atLeast(1))),
		newFlag("split-size", "cut the input into splits of `SIZE` (default: by input size)", store(&s.SplitSize, parseSize)),
		newFlag("slots", "run `N` tasks at once (default: one for each core)", store(&s.Slots, atLeast(1))),
		memoryFlag(s),
		newFlag("scratch", "keep spills and shuffle data under `DIR` (default: $TMPDIR)", store(&s.Scratch, parseText)),
		newFlag("spill-codec", "compress spills with `CODEC`: none, s2 or zstd", store(&s.SpillCodec, parseText)),
		boolFlag(&s.NoCombine, "no-combine", "run no combiner before the shuffle"),

		timeoutFlag(s),
		newFlag("max-attempts", fmt.Sprintf("try each task up to `N` times (default: %d)", plan.DefaultMaxAttempts), store(&s.MaxAttempts, atLeast(1))),
		newFlag("skip-bad-records", "set aside up to `N` bad records under _rejects/", store(&s.SkipBadRecords, atLeast(0))),
		newFlag("max-failed-percent", "succeed without up to `PERCENT` of a phase's tasks", store(&s.MaxFailedPercent, parsePercent)),
		boolFlag(&s.Resume, "resume", "reuse the tasks that an earlier run of this job finished"),
		newFlag("reuse", "keep the output of tasks in `DIR`, and run only those whose input has changed", store(&s.Reuse, parseText)),
		newFlag("reuse-size", fmt.Sprintf("keep at most `SIZE` under --reuse (default: %dGiB)", reuse.DefaultLimit>>30), store(&s.ReuseSize, parseSize)),

		newFlag("limit", "map only the first `N` records of each input", store(&s.Limit, atLeast[int64](1))),
		newFlag("show-map", "give the map output of `STAGE`, before the shuffle, as the output", store(&s.ShowMap, parseText)),
		newFlag("report", "write the job's state, counters and stages to `FILE`, as JSON", store(&o.report, parseText)),
		newFlag("profile", "write a pprof profile of the job's own functions to `FILE`", store(&o.profile, parseText)),
		boolFlag(&o.quiet, "quiet q", "show no progress and no summary, only warnings and errors"),
	})
}

// only returns some of submit's flags.
func (o *jobOptions) only(names ...string) []cli.Flag {
	return slices.DeleteFunc(o.flags(), func(f cli.Flag) bool { return !slices.Contains(names, f.Names()[0]) })
}

func paramFlag(s *local.Spec) cli.Flag {
	return newFlag("param", "(or -p) set the plugin's parameter `KEY=VALUE`; repeatable", each(func(text string) error {
		name, value, found := strings.Cut(text, "=")
		if !found {
			return errors.New("want KEY=VALUE")
		}
		if s.Params == nil {
			s.Params = map[string]string{}
		}
		s.Params[name] = value
		return nil
	}))
}

// growFlag is a switch that chooses a way to add to a table.
func growFlag(s *local.Spec, growth commit.Growth, help string) cli.Flag {
	flag := boolFlag(new(bool), string(growth), help)
	flag.Action = func(_ *cli.Context, on bool) error {
		if on && s.Grow != "" {
			return usage.Errorf("--%s and --%s cannot both be given", s.Grow, growth)
		}
		if on {
			s.Grow = growth
		}
		return nil
	}
	return flag
}

func formatFlag(s *local.Spec) cli.Flag {
	return newFlag("format", "write the output as `NAME`: text, csv, jsonl, msgpack, sequencefile, parquet or avro", store(&s.Format, parseText))
}

func memoryFlag(s *local.Spec) cli.Flag {
	return newFlag("memory", "stay within `SIZE` over all processes (default: 1GiB a slot, at most half of the machine)", store(&s.Memory, parseSize))
}

func timeoutFlag(s *local.Spec) cli.Flag {
	usage := fmt.Sprintf("stop an attempt after `DURATION` without progress; 0 is never (default: %.0fm)", plan.DefaultTaskTimeout.Minutes())
	return newFlag("task-timeout", usage, store(&s.TaskTimeout, parseTimeout))
}
