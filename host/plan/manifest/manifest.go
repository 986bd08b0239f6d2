// Package manifest checks what a plugin says of itself, so that the rest of the host can trust it.
package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/format/infer"
)

// Limits on a manifest.
const (
	MaxStages   = 1000
	MaxReducers = 100_000
	MaxRounds   = 100_000
	maxName     = 64
)

var (
	additions = []string{abi.RequiresTypes, abi.RequiresTables, abi.RequiresJoins, abi.RequiresFolds, abi.RequiresCells}
	joinKinds = []abi.JoinKind{abi.JoinInner, abi.JoinLeft, abi.JoinFull, abi.JoinSemi, abi.JoinAnti}
	folds     = []abi.Fold{
		abi.FoldSum, abi.FoldMin, abi.FoldMax, abi.FoldFirst, abi.FoldLast,
		abi.FoldCount, abi.FoldCountValues, abi.FoldMean, abi.FoldApproxDistinct, abi.FoldQuantiles,
	}
)

// names is one namespace of a manifest.
type names map[string]bool

func (n names) add(kind, name string) error {
	valid := name != "" && len(name) <= maxName && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-.", r)
	})
	if !valid {
		return fmt.Errorf("the %s name %.80q is not 1 to %d letters, digits, dots, hyphens or underscores", kind, name, maxName)
	}
	if n[name] {
		return fmt.Errorf("two %ss are named %q", kind, name)
	}
	n[name] = true
	return nil
}

func namesOf[T any](kind string, items []T, name func(T) string) (names, error) {
	all := names{}
	for _, item := range items {
		if err := all.add(kind, name(item)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Check returns the first fault of a manifest. Formats are checked by the packages that read and write them.
func Check(m *abi.Manifest) error {
	for _, name := range m.Requires {
		if !slices.Contains(additions, name) {
			return fmt.Errorf("it requires %.80q, which this version of wasmr does not have", name)
		}
	}
	if len(m.Stages) == 0 || len(m.Stages) > MaxStages {
		return fmt.Errorf("it has %d stages; a job has 1 to %d", len(m.Stages), MaxStages)
	}
	inputs, errInputs := namesOf("input", m.Inputs, func(i abi.Input) string { return i.Name })
	_, errParams := namesOf("parameter", m.Params, func(p abi.Param) string { return p.Name })
	_, errFiles := namesOf("side file", m.Files, func(f abi.File) string { return f.Name })
	_, errNamed := namesOf("named output", m.Named, func(o abi.Output) string { return o.Name })
	if err := cmp.Or(errInputs, errParams, errFiles, errNamed); err != nil {
		return err
	}
	for _, p := range m.Params {
		if !slices.Contains([]abi.Type{abi.TypeString, abi.TypeInt, abi.TypeFloat, abi.TypeBool}, p.Type) {
			return fmt.Errorf("the parameter %s has the unknown type %.40q", p.Name, p.Type)
		}
	}
	for _, out := range m.Named {
		if infer.Needed(out) {
			return fmt.Errorf("the named output %s is written as %s, which needs declared types: only the main output's can be inferred", out.Name, out.Format)
		}
	}
	earlier := names{}
	for i := range m.Stages {
		stage := &m.Stages[i]
		if err := checkStage(stage, inputs, earlier); err != nil {
			return fmt.Errorf("stage %.80q: %w", stage.Name, err)
		}
		if err := earlier.add("stage", stage.Name); err != nil {
			return err
		}
	}
	return nil
}

func checkStage(stage *abi.Stage, inputs, earlier names) error {
	if len(stage.Sources) == 0 {
		return errors.New("it has no source")
	}
	for _, s := range stage.Sources {
		if err := checkSource(s, inputs, earlier); err != nil {
			return err
		}
		if s.Identity && stage.Shuffle != nil && stage.Shuffle.Partitioner == abi.PartitionGuest {
			return errors.New("a guest partitioner needs a guest mapper")
		}
	}
	for _, name := range stage.Broadcasts {
		if !earlier[name] {
			return fmt.Errorf("its broadcast %.80q is not an earlier stage", name)
		}
	}
	if r := stage.Repeat; r != nil {
		if r.Max < 1 || r.Max > MaxRounds {
			return fmt.Errorf("it repeats %d times; the limits are 1 and %d", r.Max, MaxRounds)
		}
		if stage.Sources[0].Stage == "" {
			return errors.New("it repeats, so its first source must be a stage")
		}
	}
	if stage.Shuffle == nil {
		return nil
	}
	return checkShuffle(stage.Shuffle)
}

func checkSource(s abi.Source, inputs, earlier names) error {
	if s.Join == nil {
		if (s.Input == "") == (s.Stage == "") || !inputs[s.Input] && !earlier[s.Stage] {
			return fmt.Errorf("its source %.80q is not one input or one earlier stage", s.Input+s.Stage)
		}
		return nil
	}
	switch {
	case s.Input != "" || s.Stage != "" || s.Identity:
		return errors.New("a source that is a join has a guest mapper, and no input or stage of its own")
	case !slices.Contains(joinKinds, s.Join.Kind):
		return fmt.Errorf("the kind of join %.40q is unknown", s.Join.Kind)
	case !earlier[s.Join.Left] || !earlier[s.Join.Right]:
		return fmt.Errorf("it joins %.80q and %.80q, which are not both earlier stages", s.Join.Left, s.Join.Right)
	}
	return nil
}

func checkShuffle(s *abi.Shuffle) error {
	for _, fold := range s.Fold {
		if !slices.Contains(folds, fold) {
			return fmt.Errorf("the fold %.40q is unknown", fold)
		}
	}
	switch {
	case len(s.Fold) > 0 && s.Combiner:
		return errors.New("it has both a fold and a combiner")
	case s.Top != nil && (len(s.Fold) > 0 || s.Combiner || s.Group > 0 || s.Partitioner == abi.PartitionGuest):
		return errors.New("it has a top as well as a fold, a combiner, grouped fields or a guest partitioner")
	case s.Top != nil && s.Top.N < 1:
		return fmt.Errorf("its top keeps %d records, and must keep at least 1", s.Top.N)
	case slices.Contains(s.Fold, abi.FoldQuantiles) && len(s.Quantiles) == 0:
		return errors.New("it folds into quantiles, and names none")
	case slices.ContainsFunc(s.Quantiles, func(q float64) bool { return !(q >= 0 && q <= 1) }):
		return errors.New("a quantile is not between 0 and 1")
	case s.Group < 0:
		return errors.New("it groups by a negative number of fields")
	case s.Reducers < 0 || s.Reducers > MaxReducers || len(s.Boundaries) >= MaxReducers:
		return fmt.Errorf("its reducers are not between 1 and the limit of %d", MaxReducers)
	case !slices.Contains([]string{"", abi.PartitionHash, abi.PartitionRange, abi.PartitionGuest}, s.Partitioner):
		return fmt.Errorf("the partitioner %.40q is unknown", s.Partitioner)
	case len(s.Boundaries) > 0 && s.Partitioner != abi.PartitionRange:
		return errors.New("it has boundaries but no range partitioner")
	case len(s.Boundaries) > 0 && s.Reducers != 0 && s.Reducers != len(s.Boundaries)+1:
		return fmt.Errorf("%d boundaries make %d partitions, not %d", len(s.Boundaries), len(s.Boundaries)+1, s.Reducers)
	}
	_, err := Boundaries(s)
	return err
}

// Boundaries returns a shuffle's explicit boundaries as the sort keys of groups.
func Boundaries(s *abi.Shuffle) ([][]byte, error) {
	keyOrder := order.Of(s)
	var all [][]byte
	for i, boundary := range s.Boundaries {
		key, group, _, err := keyOrder.Append(nil, boundary, 0)
		if err != nil {
			return nil, fmt.Errorf("boundary %d: %w", i+1, err)
		}
		if i > 0 && bytes.Compare(all[i-1], key[:group]) >= 0 {
			return nil, fmt.Errorf("boundary %d does not come after the one before it, in the stage's key order", i+1)
		}
		all = append(all, key[:group])
	}
	return all, nil
}
