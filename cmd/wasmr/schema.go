package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"wasmr/abi"
	"wasmr/cmd/wasmr/internal/cat"
	"wasmr/cmd/wasmr/internal/schema"
	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/input"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

func schemaCommand() *cli.Command {
	var reading readingArgs
	var language string
	return &cli.Command{
		Name:      "schema",
		Usage:     "print the columns of a file or table, and the type that a job would read them with",
		ArgsUsage: "PATH...",
		Description: `PATH is a file, directory, glob or URL, or - for stdin. Parquet and Avro files and wasmr's own output
state their types. Those of other CSV and JSON Lines are inferred from a sample.

Examples:
  wasmr schema sales
  wasmr schema --lang python orders.csv`,
		Flags: append([]cli.Flag{
			newFlag("lang", "declare the type in `LANGUAGE`: go, rust or python (default: go)", store(&language, parseText)),
		}, reading.flags()...),
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, math.MaxInt); err != nil {
				return err
			}
			language = cmp.Or(language, "go")
			if !slices.Contains(schema.Languages(), language) {
				return usage.Errorf("unknown --lang %q: use one of %s", language, strings.Join(schema.Languages(), ", "))
			}
			const name = "input"
			options, err := reading.options([]string{name})
			if err != nil {
				return &usage.Error{Err: err}
			}
			return withFiles(c, func(byPath [][]storage.File) error {
				columns, err := findColumns(c.Context, slices.Concat(byPath...), options[name])
				if err != nil {
					return err
				}
				out := show.Stdout()
				return errors.Join(schema.Print(out, columns, language), out.Close())
			})
		},
	}
}

func findColumns(ctx context.Context, files []storage.File, options input.Options) ([]abi.Field, error) {
	files = slices.DeleteFunc(files, func(f storage.File) bool { return f.Size == 0 })
	if len(files) == 0 {
		return nil, errors.New("every file is empty")
	}
	formats, err := cat.Detect(ctx, files[:1], options.Format)
	if err != nil {
		return nil, err
	}
	if formats[0] == abi.FormatText {
		return nil, usage.Errorf("the name of %s does not say its format: give --input-format csv, tsv or jsonl", input.NameOf(files[0]))
	}
	in, err := options.Apply(abi.Input{Format: formats[0], Columns: []abi.Field{{Type: abi.TypeRow}}})
	if err != nil {
		return nil, &usage.Error{Err: err}
	}
	return input.Columns(ctx, in, files, input.PlanOptions{Reading: options})
}
