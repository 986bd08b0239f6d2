package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/internal/storage"
)

// listedInput is the files of one input, and how they are cut. An input on a cluster's nodes has none.
type listedInput struct {
	files   []storage.File
	options input.PlanOptions
	onNodes bool
	piped   bool // some of its files are copies of pipes
}

type lister func(paths []string) ([]storage.File, error)

// listAhead returns a lister that has already begun on some paths, and a function that waits for their size.
func listAhead(ctx context.Context, ahead []string) (list lister, size func() int64) {
	var bytes int64
	listed := sync.OnceValues(func() ([]storage.File, error) {
		files, err := input.List(ctx, ahead)
		bytes = storedBytes(files) // before the lister's caller can change the list
		return files, err
	})
	size = func() int64 {
		_, _ = listed() // the lister returns the error
		return bytes
	}
	go size()
	return func(paths []string) ([]storage.File, error) {
		if slices.Equal(paths, ahead) {
			return listed()
		}
		return input.List(ctx, paths)
	}, size
}

func isOnNodes(path string) bool { return storage.PlaceOf(path) == storage.OnNodes }

// listInputs finds the files of each input.
func (s *Session) listInputs(ctx context.Context, spec Spec, options Options, bound Bindings, listing plan.Listing, list lister) (err error) {
	inputs := listing.Inputs
	s.inputs = make([]listedInput, len(inputs))
	for i := range inputs {
		in, listed := &inputs[i], &s.inputs[i]
		listed.options = input.PlanOptions{
			Reading:   in.Options,
			SplitSize: spec.SplitSize,
			MinSplit:  spec.MinSplit(listing.FileBytes()),
			Apart:     spec.Program.Traits.FilePerSplit,
		}
		paths := bound.Paths[in.Read.Name]
		switch {
		case slices.ContainsFunc(paths, isOnNodes):
			listed.onNodes = true
			err = planOnNodes(ctx, options, in, paths, listed.options, spec.Limit > 0)
		case slices.Contains(paths, StdinPath) && spec.Stdin == nil:
			err = errors.New("the input - is stdin, but nothing is piped in")
		default:
			listed.files, err = listPaths(paths, list)
		}
		if err == nil && !listed.onNodes {
			err = s.examine(ctx, spec, in, listed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// examine learns an input's columns, if the program leaves them open, and drops the files whose
// partitions cannot meet its conditions.
func (s *Session) examine(ctx context.Context, spec Spec, in *plan.Input, listed *listedInput) (err error) {
	read := in.Read
	if read.ReadsRows() {
		if err := s.spool(ctx, spec, in, listed); err != nil {
			return err
		}
		if in.Columns, err = input.Columns(ctx, read, listed.files, listed.options); err != nil {
			return fmt.Errorf("input %s: %w", read.Name, err)
		}
		read.Columns, listed.options.Inferred = in.Columns, true
	}
	if !slices.ContainsFunc(listed.files, isPipe) {
		s.warnings = append(s.warnings, input.Missing(ctx, read, listed.files, listed.options)...)
	}
	all := len(listed.files)
	listed.files, err = input.Prune(read, listed.files)
	in.Pruned = all - len(listed.files)
	return err
}

func isPipe(f storage.File) bool { return f.Special }

func listPaths(paths []string, list lister) ([]storage.File, error) {
	at := slices.Index(paths, StdinPath)
	switch {
	case len(paths) == 0:
		return nil, nil
	case at < 0:
		return list(paths)
	}
	before, errBefore := listPaths(paths[:at], list)
	after, errAfter := listPaths(paths[at+1:], list)
	return slices.Concat(before, []storage.File{{Path: StdinPath, Special: true}}, after), cmp.Or(errBefore, errAfter)
}

// planOnNodes gives an input all its splits at once.
func planOnNodes(ctx context.Context, options Options, in *plan.Input, paths []string, opts input.PlanOptions, limited bool) error {
	if options.Nodes == nil {
		return fmt.Errorf("a path that starts with %s lies on a cluster's nodes: give --cluster", storage.NodeScheme)
	}
	if slices.ContainsFunc(paths, func(path string) bool { return !isOnNodes(path) }) {
		return fmt.Errorf("the input %s mixes %s paths with others; it can have only one kind", in.Read.Name, storage.NodeScheme)
	}
	if in.Read.ReadsRows() {
		return fmt.Errorf("the input %s lies on the nodes, so the job must declare its columns", in.Read.Name)
	}
	planned, err := options.Nodes(ctx, in.Read, paths, opts)
	if limited && len(planned.Splits) > 0 {
		planned.Splits = planned.Splits[:1]
	}
	planned.Read, planned.Options, planned.Complete = in.Read, in.Options, true
	*in = planned
	return err
}

// spoolDir holds copies of pipes and of unpacked files.
func (s *Session) spoolDir() string { return filepath.Join(s.loaded.Dir(), "input") }

// spool replaces the pipes of an input by copies.
func (s *Session) spool(ctx context.Context, spec Spec, in *plan.Input, listed *listedInput) (err error) {
	listed.piped = listed.piped || slices.ContainsFunc(listed.files, isPipe)
	limit := input.Limit{Records: spec.Limit, Input: in.Read, Reading: in.Options}
	if at := slices.IndexFunc(listed.files, func(f storage.File) bool { return f.Path == StdinPath }); at >= 0 {
		if listed.files[at], err = limit.SpoolStdin(ctx, spec.Stdin, s.spoolDir()); err != nil {
			return err
		}
	}
	listed.files, err = limit.Spool(ctx, listed.files, s.spoolDir())
	return err
}

// measureInputs reads pipes, and gives each input its size.
func (s *Session) measureInputs(ctx context.Context, spec Spec, inputs []plan.Input) error {
	for i := range inputs {
		in, listed := &inputs[i], &s.inputs[i]
		if listed.onNodes {
			continue
		}
		if slices.ContainsFunc(listed.files, isPipe) {
			if err := s.spool(ctx, spec, in, listed); err != nil {
				return err
			}
			s.warnings = append(s.warnings, input.Missing(ctx, in.Read, listed.files, listed.options)...)
		}
		measured := Measure(in.Read, listed.files)
		in.Bytes, in.Packed = measured.Bytes, measured.Packed
		if spec.Limit > 0 {
			in.Bytes = min(in.Bytes, spec.LimitWindow())
		}
		if spec.Arrange != nil {
			listed.options.SplitSize = spec.Arrange(listed.files, spec.SplitSizeFor(in.Bytes))
		}
		listed.options.SpoolDir, listed.options.Cores = s.spoolDir(), s.loaded.pool.Slots()
	}
	return nil
}

func (s *Session) readsNothing() bool {
	return !slices.ContainsFunc(s.inputs, func(in listedInput) bool {
		return slices.ContainsFunc(in.files, func(f storage.File) bool { return f.Size > 0 })
	})
}
