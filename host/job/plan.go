package job

import (
	"slices"
	"time"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/program"
	"wasmr/host/task"
)

// Plan is a checked job. Two drivers given the same plan make the same tasks, which is what lets
// one take over from another.
type Plan struct {
	ID, Name string
	Started  time.Time
	Output   string // empty for stdout
	Parts    output.Spec
	Notes    []string

	Program  program.Bundle
	Manifest *abi.Manifest
	Params   map[string]abi.Value
	Files    []task.Side
	Inputs   []Input // as in Manifest.Inputs
	Last     int     // the stage whose records are the output

	Tuning // with its defaults filled in

	Slots  int   // at the start; map tasks are sized for them
	Memory int64 // a stage that reads more than this compresses its spills
}

// reads reports whether any stage that will run maps an input.
func (p *Plan) reads(input string) bool {
	return slices.ContainsFunc(p.Manifest.Stages[:p.Last+1], func(stage abi.Stage) bool {
		return slices.ContainsFunc(stage.Sources, func(s abi.Source) bool { return s.Input == input })
	})
}

func (p *Plan) inputBytes() (bytes int64) {
	for _, in := range p.Inputs {
		bytes += in.Bytes
	}
	return bytes
}

// Input is the splits of one of a plugin's inputs.
type Input struct {
	Bytes    int64 // estimated, after decompression
	Packed   bool  // some of it is compressed, so its splits may come slowly
	Splits   []Split
	Complete bool // no more splits will come
}

// Split is a split with its share of Input.Bytes.
type Split struct {
	input.Split
	Bytes int64
}
