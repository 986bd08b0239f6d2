package pipe

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"wasmr/abi"
	"wasmr/host/plan"
	"wasmr/host/program"
	"wasmr/host/sandbox/wasmfile"
)

// check names the first feature of a job that lines on a pipe cannot carry.
func check(p *plan.Plan) error {
	feature := cmp.Or(uncarriedStage(p.Manifest), uncarriedInput(p.Manifest), uncarriedOutput(p))
	if feature != "" {
		return uncarriedError(feature)
	}
	// A script's runtime imports all of the ABI, so only running it shows what it asks for.
	if p.Program.Kind != program.Plugin {
		return nil
	}
	asks, err := importsPosition(p.Program.Module.File.Path)
	if asks {
		return uncarriedError(asksPosition)
	}
	return err
}

const asksPosition = "it asks for the position (file and offset) of its records"

func uncarriedError(feature string) error {
	return fmt.Errorf("this plugin cannot run under Hadoop or Spark: %s", feature)
}

func uncarriedStage(m *abi.Manifest) string {
	for _, stage := range m.Stages {
		if stage.Repeat != nil {
			return fmt.Sprintf("stage %s repeats", stage.Name)
		}
		if len(stage.Broadcasts) > 0 {
			return fmt.Sprintf("stage %s reads a broadcast", stage.Name)
		}
	}
	return ""
}

func uncarriedInput(m *abi.Manifest) string {
	lineFormats := []string{abi.FormatLines, abi.FormatKeyValue, abi.FormatRows, abi.FormatJSONL, abi.FormatPattern}
	for _, in := range m.Inputs {
		switch {
		case !slices.Contains(lineFormats, in.Format):
			return fmt.Sprintf("input %s has the format %s, whose records are not single lines", in.Name, in.Format)
		case in.Delimiter != "":
			return fmt.Sprintf("input %s has a record delimiter", in.Name)
		case in.ReadsRows():
			return fmt.Sprintf("input %s is read as rows of whatever columns it has, which no one task can know", in.Name)
		}
	}
	return ""
}

func uncarriedOutput(p *plan.Plan) string {
	format := cmp.Or(p.Parts.Main.Format, abi.FormatText)
	switch {
	case len(p.Manifest.Named) > 0:
		return "it has the named output " + p.Manifest.Named[0].Name
	case len(p.Manifest.Output.PartitionBy) > 0:
		return "its output is partitioned by " + p.Manifest.Output.PartitionBy[0]
	case format != abi.FormatText && format != abi.FormatJSONL:
		return fmt.Sprintf("its output has the format %s; give --format text or jsonl", format)
	}
	return ""
}

func importsPosition(path string) (bool, error) {
	module, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	sections, err := wasmfile.Sections(module)
	if err != nil {
		return false, err
	}
	imports, err := wasmfile.Imports(sections)
	for _, i := range imports {
		if i.Module == abi.Module && i.Name == "position" {
			return true, nil
		}
	}
	return false, err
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
