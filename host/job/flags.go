package job

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/plan/manifest"
	"wasmr/host/shuffle"
)

// checkTuning fills in the defaults.
func checkTuning(t *Tuning) error {
	t.TaskTimeout = cmp.Or(t.TaskTimeout, DefaultTaskTimeout)
	t.MaxAttempts = cmp.Or(t.MaxAttempts, DefaultMaxAttempts)
	if t.Reducers > manifest.MaxReducers {
		return fmt.Errorf("--reducers %d is over the fixed limit of %d", t.Reducers, manifest.MaxReducers)
	}
	return shuffle.CheckCodec(t.SpillCodec)
}

// layStages settles which stage gives the output, and in what form.
func (s *Session) layStages() error {
	plan := s.Plan
	manifest := *plan.Manifest
	plan.Manifest, manifest.Stages = &manifest, slices.Clone(manifest.Stages)
	plan.Parts = output.Spec{Main: manifest.Output, Named: manifest.Named, Codec: s.spec.Compress}
	if plan.ShowMap != "" {
		plan.Last = slices.IndexFunc(manifest.Stages, func(st abi.Stage) bool { return st.Name == plan.ShowMap })
		if plan.Last < 0 {
			return fmt.Errorf("the plugin has no stage %q (it has: %s)", plan.ShowMap, listOf(manifest.Stages, func(st abi.Stage) string { return st.Name }))
		}
		plan.Parts.Main = abi.Output{} // the declared one describes other records
	} else {
		// No round knows that it is the last until it has ended, so another stage writes the output.
		if last := manifest.Stages[len(manifest.Stages)-1]; last.Repeat != nil {
			manifest.Stages = append(manifest.Stages, abi.Stage{
				Name: last.Name + ":output", Sources: []abi.Source{{Stage: last.Name, Identity: true}},
			})
		}
		plan.Last = len(manifest.Stages) - 1
	}
	plan.Parts.Main.Format = cmp.Or(s.spec.Format, plan.Parts.Main.Format)
	return nil
}

// applyReadingFlags changes the manifest's inputs as the user asks.
func (s *Session) applyReadingFlags() error {
	manifest, spec := s.Plan.Manifest, s.spec
	manifest.Inputs = slices.Clone(manifest.Inputs)
	for _, name := range spec.NoHeader {
		if name != "" && inputIndex(manifest, name) < 0 {
			return fmt.Errorf("--no-header: the plugin has no input %q", name)
		}
	}
	s.inputs = make([]listing, len(manifest.Inputs))
	for i, in := range manifest.Inputs {
		if in.Format == abi.FormatRange {
			continue
		}
		flag := func(args []string) string { return flagFor(manifest, in.Name, args) }
		noHeader := slices.Contains(spec.NoHeader, "") || slices.Contains(spec.NoHeader, in.Name)
		changed, err := input.Override(in, flag(spec.InputFormat), flag(spec.Delimiter), flag(spec.Separator), noHeader)
		if err != nil {
			return err
		}
		rows, err := strconv.ParseUint(cmp.Or(flag(spec.SkipRows), "0"), 10, 31)
		if err != nil {
			return fmt.Errorf("--skip-rows takes [NAME=]N with a whole number, not %q", flag(spec.SkipRows))
		}
		manifest.Inputs[i] = changed
		s.inputs[i].Options = input.PlanOptions{SplitSize: spec.SplitSize, Encoding: flag(spec.Encoding), SkipRows: int(rows), DecimalMark: flag(spec.DecimalMark)}
		if err := s.inputs[i].Options.Check(); err != nil {
			return err
		}
		s.inputs[i].Options.Apart = spec.Program.Traits.FilePerSplit
	}
	return nil
}

// flagFor returns the last [NAME=]VALUE that names an input, or else the last that names none.
func flagFor(manifest *abi.Manifest, input string, args []string) string {
	var named, unnamed string
	for _, arg := range args {
		if name, value, ok := strings.Cut(arg, "="); !ok || inputIndex(manifest, name) < 0 {
			unnamed = arg
		} else if name == input {
			named = value
		}
	}
	return cmp.Or(named, unnamed)
}
