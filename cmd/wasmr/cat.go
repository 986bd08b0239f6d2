package main

import (
	"context"
	"errors"
	"math"
	"os"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/cat"
	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/input"
	"wasmr/internal/scratch"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

func catCommand() *cli.Command {
	var options cat.Options
	return &cli.Command{
		Name:      "cat",
		Usage:     "print a job's output, whatever its format and codec",
		ArgsUsage: "PATH...",
		Description: `PATH is a file, directory, glob or URL, or - for stdin. Text, CSV and JSON Lines print as they are.

Examples:
  wasmr cat counts | head
  wasmr cat --format jsonl ranks/part-r-00000`,
		Flags: []cli.Flag{
			newFlag("format", "print MessagePack, SequenceFile and Parquet records as `NAME`: text, csv, jsonl or msgpack", store(&options.Format, parseText)),
			newFlag("input-format", "read files as `FORMAT`; csv prints a repeated header once (default: by their first bytes)", store(&options.InputFormat, parseText)),
		},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, math.MaxInt); err != nil {
				return err
			}
			out := show.Stdout()
			printer, err := cat.New(out, options)
			if err != nil {
				return &usage.Error{Err: err}
			}
			spool, remove, err := scratch.Temp("")
			if err != nil {
				return err
			}
			defer remove()
			files, err := listFiles(c.Context, c.Args().Slice(), spool)
			if err != nil {
				return &usage.Error{Err: err}
			}
			return untilStopped(c.Context, func() error { return errors.Join(printer.Print(c.Context, files), out.Close()) })
		},
	}
}

func listFiles(ctx context.Context, paths []string, spool string) (files []storage.File, err error) {
	for _, path := range paths {
		more := make([]storage.File, 1)
		if path == "-" {
			more[0], err = input.SpoolStdin(ctx, os.Stdin, spool)
		} else {
			more, err = input.List(ctx, []string{path})
		}
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	return input.Spool(ctx, files, spool)
}
