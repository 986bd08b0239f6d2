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
		Usage:     "print a job's output or a table, whatever its format and codec",
		ArgsUsage: "PATH...",
		Description: `PATH is a file, directory, glob or URL, or - for stdin. Text prints as it is, and so do CSV and JSON Lines
unless they are partitioned or --format names another format.

Examples:
  wasmr cat counts | head
  wasmr cat --format jsonl sales/year=2024`,
		Flags: []cli.Flag{
			newFlag("format", "print records as `NAME`: text, csv, jsonl or msgpack", store(&options.Format, parseText)),
			newFlag("input-format", "read files as `FORMAT` (default: by their names and first bytes)", store(&options.InputFormat, parseText)),
			boolFlag(&options.RawCells, "raw-cells", "print CSV cells that a spreadsheet could run as they are, with no apostrophe before them"),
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
			return withFiles(c, func(byPath [][]storage.File) (err error) {
				for i := 0; i < len(byPath) && err == nil; i++ {
					err = printer.Print(c.Context, byPath[i])
				}
				err = errors.Join(err, out.Close())
				if guarded := printer.Guarded(); guarded > 0 && err == nil {
					warn("cells that a spreadsheet could run got an apostrophe before them: %d; --raw-cells prints them as they are", guarded)
				}
				return err
			})
		},
	}
}

// withFiles calls work with the files of each of a command's arguments. Pipes are copied first.
func withFiles(c *cli.Context, work func(byPath [][]storage.File) error) error {
	spool, remove, err := scratch.Temp("")
	if err != nil {
		return err
	}
	defer remove()
	var byPath [][]storage.File
	for _, path := range c.Args().Slice() {
		files, err := listFiles(c.Context, path, spool)
		if err != nil {
			return &usage.Error{Err: err}
		}
		byPath = append(byPath, files)
	}
	return untilStopped(c.Context, func() error { return work(byPath) })
}

func listFiles(ctx context.Context, path, spool string) ([]storage.File, error) {
	if path == "-" {
		file, err := input.SpoolStdin(ctx, os.Stdin, spool)
		return []storage.File{file}, err
	}
	files, err := input.List(ctx, []string{path})
	if err != nil {
		return nil, err
	}
	return input.Spool(ctx, files, spool)
}
