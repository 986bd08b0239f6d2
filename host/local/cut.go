package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/internal/storage"
)

// Measure returns an input of some files, with no splits yet.
func Measure(in abi.Input, files []storage.File) plan.Input {
	bytes := input.Estimate(in, files)
	return plan.Input{Bytes: bytes, Packed: len(files) > 0 && bytes > storedBytes(files)}
}

func storedBytes(files []storage.File) (bytes int64) {
	for _, f := range files {
		bytes += f.Size
	}
	return bytes
}

// Cut is input.Plan, within the limit on splits and with the weight of each.
func Cut(ctx context.Context, in abi.Input, files []storage.File, opts input.PlanOptions, yield func(plan.Split) error) error {
	count := 0
	return input.Plan(ctx, in, files, opts, func(split input.Split) error {
		count++
		if count > plan.MaxSplits {
			return fmt.Errorf("the input %s has more splits than the fixed limit of %d; raise --split-size", in.Name, plan.MaxSplits)
		}
		return yield(plan.Split{Split: split, Bytes: split.Weight()})
	})
}

// Cut cuts the inputs that have no splits yet, one after another, and passes on each split as soon
// as it is known.
func (s *Session) Cut(ctx context.Context, add func(input int, split plan.Split), end func(input int)) error {
	for i, listed := range s.inputs {
		if listed.onNodes || !s.Plan.Reads(i) {
			continue
		}
		in := s.Plan.Manifest.Inputs[i]
		yield := func(split plan.Split) error {
			add(i, split)
			return nil
		}
		cut := Cut
		if s.Plan.Limit > 0 {
			cut = s.cutHead
		}
		if err := cut(ctx, in, listed.files, listed.options, yield); err != nil {
			return err
		}
		s.inputs[i].files = nil // a long listing is most of this process's memory
		end(i)
	}
	return nil
}

var errEnough = errors.New("enough splits for the limit")

// cutHead yields the start of an input as one split, because a limit counts the records of one split.
func (s *Session) cutHead(ctx context.Context, in abi.Input, files []storage.File, opts input.PlanOptions, yield func(plan.Split) error) error {
	var head plan.Split
	var ids []string
	err := Cut(ctx, in, files, opts, func(split plan.Split) error {
		head.Pieces = append(head.Pieces, split.Pieces...)
		head.Bytes += split.Bytes
		ids = append(ids, split.ID)
		if head.Bytes >= s.Plan.LimitWindow() {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	if len(head.Pieces) == 0 {
		return nil
	}
	if !slices.Contains(ids, "") {
		head.ID = strings.Join(ids, " ")
	}
	return yield(head)
}
