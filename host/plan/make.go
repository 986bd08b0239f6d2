package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/output"
)

// Make plans a job. The manifest must have passed manifest.Check, and is not changed.
func Make(request Request, declared *abi.Manifest, listing Listing) (*Plan, error) {
	p := &Plan{Request: request, Listing: listing, Declared: declared, Manifest: resolve(declared, listing.Inputs)}
	p.Parts = output.Spec{Main: p.Manifest.Output, Named: p.Manifest.Named, Codec: request.Compress, RawCells: request.RawCells}
	if request.ShowMap != "" {
		p.Parts.Main = abi.Output{} // the declared one describes other records
	}
	p.Parts.Main.Format = cmp.Or(request.Format, p.Parts.Main.Format)
	switch {
	case request.Output == "" && len(request.PartitionBy) > 0:
		return nil, errors.New("--partition-by writes directories, which stdout cannot carry: give one with -o")
	case request.Output == "":
		p.Parts.Main.PartitionBy = nil // so that every column is printed
	case len(request.PartitionBy) > 0:
		p.Parts.Main.PartitionBy = request.PartitionBy
	}

	last, err := p.lastStage()
	if err != nil {
		return nil, err
	}
	for _, stage := range p.Manifest.Stages[:last+1] {
		p.addStep(&stage)
	}
	if request.ShowMap != "" {
		p.Steps[last].Exchange = NoExchange
	}
	p.orderJoins()
	return p, nil
}

// lastStage returns the stage whose records are the output, which it may have to add.
func (p *Plan) lastStage() (int, error) {
	stages := p.Manifest.Stages
	if p.ShowMap != "" {
		shown := p.stageNamed(p.ShowMap)
		if shown < 0 {
			var names []string
			for _, stage := range stages {
				names = append(names, stage.Name)
			}
			return 0, fmt.Errorf("the plugin has no stage %q (it has: %s)", p.ShowMap, strings.Join(names, ", "))
		}
		return shown, nil
	}
	// No round knows that it is the last until it has ended, so another stage writes the output.
	if last := stages[len(stages)-1]; last.Repeat != nil {
		p.Manifest.Stages = append(stages, abi.Stage{
			Name:    last.Name + ":output", // which no declared stage can be named
			Sources: []abi.Source{{Stage: last.Name, Identity: true}},
		})
	}
	return len(p.Manifest.Stages) - 1, nil
}

func (p *Plan) stageNamed(name string) int {
	return slices.IndexFunc(p.Manifest.Stages, func(stage abi.Stage) bool { return stage.Name == name })
}

func (p *Plan) addStep(stage *abi.Stage) {
	step := Step{Name: stage.Name, Exchange: exchangeOf(stage.Shuffle)}
	for _, declared := range stage.Sources {
		source := p.source(declared)
		step.Sources = append(step.Sources, source)
		step.After = append(step.After, source.Steps()...)
	}
	for _, name := range stage.Broadcasts {
		step.Broadcasts = append(step.Broadcasts, p.stageNamed(name))
	}
	step.After = append(step.After, step.Broadcasts...)
	for _, earlier := range step.After {
		p.Steps[earlier].Readers = append(p.Steps[earlier].Readers, len(p.Steps))
	}
	p.Steps = append(p.Steps, step)
}

func (p *Plan) source(declared abi.Source) Source {
	if join := declared.Join; join != nil {
		steps := [2]int{p.stageNamed(join.Left), p.stageNamed(join.Right)}
		return Source{Kind: FromJoin, Join: &Join{Kind: join.Kind, Key: join.Key, Steps: steps}}
	}
	if declared.Stage != "" {
		return Source{Kind: FromStep, Index: p.stageNamed(declared.Stage)}
	}
	index := slices.IndexFunc(p.Manifest.Inputs, func(in abi.Input) bool { return in.Name == declared.Input })
	return Source{Kind: FromInput, Index: index}
}

func exchangeOf(s *abi.Shuffle) Exchange {
	switch {
	case s == nil:
		return NoExchange
	case s.Unordered:
		return Hashed
	}
	return Sorted
}
