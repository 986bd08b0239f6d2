package pipe

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"wasmr/abi"
	"wasmr/host/plan"
	"wasmr/host/sandbox/wasmfile"
)

// check names the first feature of a job that lines on a pipe cannot carry.
func check(plan *plan.Plan) error {
	feature, err := uncarried(plan)
	if err == nil && feature != "" {
		err = fmt.Errorf("this plugin cannot run under Hadoop or Spark: %s", feature)
	}
	return err
}

func uncarried(plan *plan.Plan) (string, error) {
	m := plan.Manifest
	for _, stage := range m.Stages {
		if stage.Repeat != nil {
			return fmt.Sprintf("stage %s repeats", stage.Name), nil
		}
		if len(stage.Broadcasts) > 0 {
			return fmt.Sprintf("stage %s reads a broadcast", stage.Name), nil
		}
	}
	for _, in := range m.Inputs {
		if !slices.Contains([]string{abi.FormatLines, abi.FormatKeyValue, abi.FormatRows, abi.FormatJSONL}, in.Format) {
			return fmt.Sprintf("input %s has the format %s, whose records are not single lines", in.Name, in.Format), nil
		}
		if in.Delimiter != "" {
			return fmt.Sprintf("input %s has a record delimiter", in.Name), nil
		}
	}
	if len(m.Named) > 0 {
		return fmt.Sprintf("it has the named output %s", m.Named[0].Name), nil
	}
	if format := cmp.Or(plan.Parts.Main.Format, abi.FormatText); format != abi.FormatText && format != abi.FormatJSONL {
		return fmt.Sprintf("its output has the format %s; give --format text or jsonl", format), nil
	}
	module, err := os.ReadFile(plan.Program.Module.File.Path)
	if err != nil {
		return "", err
	}
	sections, err := wasmfile.Sections(module)
	if err != nil {
		return "", err
	}
	imports, err := wasmfile.Imports(sections)
	for _, i := range imports {
		if i.Module == abi.Module && i.Name == "position" {
			return "it asks for the position (file and offset) of its records", err
		}
	}
	return "", err
}

// reducers is a stage's number of partitions, given the user's choice.
func reducers(s *abi.Shuffle, chosen int) int {
	switch {
	case s == nil:
		return 0
	case len(s.Boundaries) > 0:
		return len(s.Boundaries) + 1
	case s.Partitioner == abi.PartitionRange:
		return 1 // mappers that never meet cannot agree on a sample
	}
	return cmp.Or(s.Reducers, chosen, 1)
}
