package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/internal/storage"
)

// listing is the files of one input.
type listing struct {
	Files   []storage.File
	Options input.PlanOptions
	onNodes []string
}

type lister func(patterns []string) ([]storage.File, error)

func onNodes(path string) bool { return strings.HasPrefix(path, storage.NodeScheme) }

// listAhead starts listing while the plugin compiles, if the arguments can only be plain paths.
func listAhead(ctx context.Context, args []string) lister {
	list := func(patterns []string) ([]storage.File, error) { return input.List(ctx, patterns) }
	unsure := func(arg string) bool { return arg == stdinPath || strings.Contains(arg, "=") || onNodes(arg) }
	if len(args) == 0 || slices.ContainsFunc(args, unsure) {
		return list
	}
	ahead := sync.OnceValues(func() ([]storage.File, error) { return list(args) })
	go func() { _, _ = ahead() }()
	return func([]string) ([]storage.File, error) { return ahead() }
}

func (s *Session) listInputs(ctx context.Context, list lister) error {
	manifest := s.Plan.Manifest
	bound, err := bindInputs(manifest, s.spec.Inputs, s.spec.Stdin != nil)
	if err != nil {
		return err
	}
	s.Plan.Inputs = make([]Input, len(bound))
	for i, paths := range bound {
		if slices.ContainsFunc(paths, onNodes) {
			err = s.planOnNodes(ctx, i, paths)
		} else if s.inputs[i].Files, err = listPaths(paths, list); err == nil && slices.Contains(paths, stdinPath) && s.spec.Stdin == nil {
			err = errors.New("the input - is stdin, but nothing is piped in")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func listPaths(paths []string, list lister) (files []storage.File, err error) {
	at := slices.Index(paths, stdinPath)
	switch {
	case len(paths) == 0:
		return nil, nil
	case at < 0:
		return list(paths)
	}
	before, errBefore := listPaths(paths[:at], list)
	after, errAfter := listPaths(paths[at+1:], list)
	return slices.Concat(before, []storage.File{{Path: stdinPath, Special: true}}, after), cmp.Or(errBefore, errAfter)
}

func (s *Session) planOnNodes(ctx context.Context, i int, paths []string) (err error) {
	in := s.Plan.Manifest.Inputs[i]
	if s.options.Nodes == nil {
		return fmt.Errorf("a path that starts with %s lies on a cluster's nodes: give --cluster", storage.NodeScheme)
	}
	if slices.ContainsFunc(paths, func(path string) bool { return !onNodes(path) }) {
		return fmt.Errorf("the input %s mixes %s paths with others; it can have only one kind", in.Name, storage.NodeScheme)
	}
	s.inputs[i].onNodes = paths
	s.Plan.Inputs[i], err = s.options.Nodes(ctx, in, paths, s.inputs[i].Options)
	if splits := s.Plan.Inputs[i].Splits; s.Plan.Limit > 0 && len(splits) > 0 {
		s.Plan.Inputs[i].Splits = splits[:1]
	}
	return err
}

// spoolDir holds copies of pipes and of unpacked files.
func (s *Session) spoolDir() string { return filepath.Join(s.scratch.Path, "input") }

func (s *Session) loadInputs(ctx context.Context) (err error) {
	for i, in := range s.Plan.Manifest.Inputs {
		l := &s.inputs[i]
		if l.onNodes != nil {
			continue
		}
		if at := slices.IndexFunc(l.Files, func(f storage.File) bool { return f.Path == stdinPath }); at >= 0 {
			if l.Files[at], err = input.SpoolStdin(ctx, s.spec.Stdin, s.spoolDir()); err != nil {
				return err
			}
		}
		if l.Files, err = input.Spool(ctx, l.Files, s.spoolDir()); err != nil {
			return err
		}
		planned := Measure(in, l.Files)
		if s.Plan.Limit > 0 {
			planned.Bytes = min(planned.Bytes, limitWindow(s.Plan.Limit))
		}
		s.Plan.Inputs[i] = planned
		l.Options.SplitSize = SplitSize(s.Plan.SplitSize, planned.Bytes)
		if s.spec.Arrange != nil {
			l.Options.SplitSize = s.spec.Arrange(l.Files, l.Options.SplitSize)
		}
		l.Options.SpoolDir, l.Options.Cores = s.spoolDir(), s.Plan.Slots
	}
	return nil
}

// Measure returns an input of some files, with no splits yet.
func Measure(in abi.Input, files []storage.File) Input {
	var stored int64
	for _, f := range files {
		stored += f.Size
	}
	bytes := input.Estimate(in, files)
	return Input{Bytes: bytes, Packed: len(files) > 0 && bytes > stored}
}

// Cut is input.Plan, within the limit on splits and with the weight of each.
func Cut(ctx context.Context, in abi.Input, files []storage.File, opts input.PlanOptions, yield func(Split) error) error {
	count := 0
	return input.Plan(ctx, in, files, opts, func(split input.Split) error {
		if count++; count > MaxSplits {
			return fmt.Errorf("the input %s has more splits than the fixed limit of %d; raise --split-size", in.Name, MaxSplits)
		}
		var bytes int64
		for _, piece := range split.Pieces {
			part := in
			part.First, part.Last = 1, piece.Length
			bytes += input.Estimate(part, []storage.File{{Path: piece.File.Path, Size: piece.Length}})
		}
		return yield(Split{split, bytes})
	})
}

var errEnough = errors.New("enough splits for the limit")

// Cut plans the inputs that Load has measured, one after another, and passes on each split as soon
// as it is known.
func (s *Session) Cut(ctx context.Context, add func(input int, split Split), end func(input int)) error {
	for i, in := range s.Plan.Manifest.Inputs {
		l := s.inputs[i]
		if l.onNodes != nil || !s.Plan.reads(in.Name) {
			continue
		}
		// A limit counts the records of one split, so the start of the input becomes one.
		var head Split
		err := Cut(ctx, in, l.Files, l.Options, func(split Split) error {
			if s.Plan.Limit == 0 {
				add(i, split)
				return nil
			}
			head.Pieces = append(head.Pieces, split.Pieces...)
			if head.Bytes += split.Bytes; head.Bytes >= limitWindow(s.Plan.Limit) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
		if len(head.Pieces) > 0 {
			add(i, head)
		}
		end(i)
	}
	return nil
}
