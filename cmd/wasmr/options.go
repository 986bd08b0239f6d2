package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"wasmr/host/job"
)

// jobOptions holds the flags of every command that runs a job.
type jobOptions struct {
	spec   job.Spec
	source string // what the user named, if spec.Module was built from it
	report string
	quiet  bool
}

func (o *jobOptions) flags() []cli.Flag {
	s := &o.spec
	return slices.Concat([]cli.Flag{
		newFlag("input i", "read `[NAME=]PATH`: a file, directory, glob, URL, or - for stdin; repeatable", collect(&s.Inputs, parseText)),
		newFlag("output o", "write part files and _SUCCESS to `DIR` (default: -, which is stdout)", store(&s.Output, parseOutput)),
		boolFlag(&s.Overwrite, "overwrite", "replace the output directory, once the job has succeeded"),
		paramFlag(s),
		newFlag("file", "give the plugin the read-only side file `[NAME=]PATH`; repeatable", collect(&s.Files, parseText)),
		newFlag("config", "read more flags from `FILE`, one on each line", store(new(string), parseText)),
		formatFlag(s),
		newFlag("compress", "compress the output with `CODEC`: gzip, zstd, bzip2, lz4, snappy or deflate", store(&s.Compress, parseText)),
	}, readingFlags(s), []cli.Flag{
		newFlag("reducers", "use `N` reducers in each stage that fixes no count (default: by input size)", store(&s.Reducers, atLeast(1))),
		newFlag("split-size", "cut the input into splits of `SIZE` (default: by input size)", store(&s.SplitSize, parseSize)),
		newFlag("slots", "run `N` tasks at once (default: one for each core)", store(&s.Slots, atLeast(1))),
		memoryFlag(s),
		newFlag("scratch", "keep spills and shuffle data under `DIR` (default: $TMPDIR)", store(&s.Scratch, parseText)),
		newFlag("spill-codec", "compress spills with `CODEC`: none, s2 or zstd", store(&s.SpillCodec, parseText)),
		boolFlag(&s.NoCombine, "no-combine", "run no combiner before the shuffle"),

		timeoutFlag(s),
		newFlag("max-attempts", fmt.Sprintf("try each task up to `N` times (default: %d)", job.DefaultMaxAttempts), store(&s.MaxAttempts, atLeast(1))),
		newFlag("skip-bad-records", "set aside up to `N` bad records under _rejects/", store(&s.SkipBadRecords, atLeast(0))),
		newFlag("max-failed-percent", "succeed without up to `PERCENT` of a phase's tasks", store(&s.MaxFailedPercent, parsePercent)),
		boolFlag(&s.Resume, "resume", "reuse the stages that an earlier run of this job finished"),

		newFlag("limit", "map only the first `N` records of each input", store(&s.Limit, atLeast[int64](1))),
		newFlag("show-map", "give the map output of `STAGE`, before the shuffle, as the output", store(&s.ShowMap, parseText)),
		newFlag("report", "write the job's state, counters and stages to `FILE`, as JSON", store(&o.report, parseText)),
		boolFlag(&o.quiet, "quiet q", "show no progress and no summary, only warnings and errors"),
	})
}

// only returns some of submit's flags.
func (o *jobOptions) only(names ...string) []cli.Flag {
	return slices.DeleteFunc(o.flags(), func(f cli.Flag) bool { return !slices.Contains(names, f.Names()[0]) })
}

// readingFlags change how input is cut into records.
func readingFlags(s *job.Spec) []cli.Flag {
	return []cli.Flag{
		newFlag("input-format", "read input as `[NAME=]FORMAT`, and not as the plugin declares", collect(&s.InputFormat, parseText)),
		newFlag("delimiter", "end each input record at `[NAME=]STRING`; escapes such as \\n work", collect(&s.Delimiter, parseEscaped)),
		newFlag("separator", "end each input field at `[NAME=]STRING`; escapes such as \\t work", collect(&s.Separator, parseEscaped)),
		newFlag("no-header", "take CSV and TSV columns by position; for one input, write --no-header=`NAME`", switchValue{func(name string) error {
			switch name {
			case "true":
				s.NoHeader = append(s.NoHeader, "")
			case "false":
				s.NoHeader = nil
			default:
				s.NoHeader = append(s.NoHeader, name)
			}
			return nil
		}}),
		newFlag("skip-rows", "pass over `[NAME=]N` rows at the top of each input file", collect(&s.SkipRows, parseText)),
		newFlag("encoding", "decode input from `[NAME=]CHARSET`, such as utf-16le or windows-1252", collect(&s.Encoding, parseText)),
		newFlag("decimal-mark", "read numbers whose decimal mark is `[NAME=]MARK`, a point or a comma", collect(&s.DecimalMark, parseText)),
	}
}

func paramFlag(s *job.Spec) cli.Flag {
	return newFlag("param p", "set the plugin's parameter `KEY=VALUE`; repeatable", collect(&s.Params, parseText))
}

func formatFlag(s *job.Spec) cli.Flag {
	return newFlag("format", "write the output as `NAME`: text, csv, jsonl, msgpack, sequencefile or parquet", store(&s.Format, parseText))
}

func memoryFlag(s *job.Spec) cli.Flag {
	return newFlag("memory", "stay within `SIZE` over all processes (default: 1GiB a slot, at most half of the machine)", store(&s.Memory, parseSize))
}

func timeoutFlag(s *job.Spec) cli.Flag {
	usage := fmt.Sprintf("stop an attempt after `DURATION` without progress; 0 is never (default: %.0fm)", job.DefaultTaskTimeout.Minutes())
	return newFlag("task-timeout", usage, store(&s.TaskTimeout, parseTimeout))
}
