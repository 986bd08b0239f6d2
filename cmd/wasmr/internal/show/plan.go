package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/plan"
)

// Plan describes how a job will run, as far as that is known before its input is.
func Plan(p *plan.Plan) string {
	var rows [][]string
	for i, step := range p.Steps {
		var t traits
		for _, source := range step.Sources {
			t.add(true, "%s", sourceText(p, source))
		}
		for _, from := range step.Broadcasts {
			t.add(true, "broadcast of %s", p.Steps[from].Name)
		}
		if step.Exchange != plan.NoExchange {
			t.add(true, "%s exchange by %s", step.Exchange, cmp.Or(p.Stage(i).Shuffle.Partitioner, abi.PartitionHash))
			t.add(true, "reduce")
		}
		t.add(i == p.Last(), "write the output")
		rows = append(rows, []string{step.Name, waitText(p, step), t.String()})
	}
	return "Plan:\n" + Table("  ", rows)
}

func sourceText(p *plan.Plan, source plan.Source) string {
	switch source.Kind {
	case plan.FromInput:
		return "map input " + p.Inputs[source.Index].Read.Name
	case plan.FromStep:
		return "map " + p.Steps[source.Index].Name
	}
	left, right := p.Steps[source.Join.Steps[plan.Left]], p.Steps[source.Join.Steps[plan.Right]]
	return fmt.Sprintf("map the %s join of %s and %s (broadcast or hashed, by their measured sizes)", source.Join.Kind, left.Name, right.Name)
}

// waitText names the steps whose records a step reads. Which side of a join waits for the other
// depends on the input.
func waitText(p *plan.Plan, step plan.Step) string {
	var names []string
	for _, earlier := range step.After {
		if reads := slices.ContainsFunc(p.Steps[earlier].Readers, func(reader int) bool { return p.Steps[reader].Name == step.Name }); reads {
			names = append(names, p.Steps[earlier].Name)
		}
	}
	if len(names) == 0 {
		return "first"
	}
	return "after " + strings.Join(slices.Compact(names), ", ")
}
