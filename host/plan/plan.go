// Package plan turns a request, a manifest and a listing of the input into a physical plan: steps,
// joined by exchanges. It also makes the choices that wait for measured sizes, such as how many
// reducers a step gets and which way a join runs.
//
// Everything here is a pure function. No choice that shows in a job's output depends on slots,
// memory or nodes, so a job writes the same bytes on any machine.
package plan

import (
	"slices"
	"time"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/task"
)

// Plan is a job that is ready to run. Two drivers given the same plan make the same tasks, which is
// what lets one take over from another.
type Plan struct {
	Request
	Listing

	Declared *abi.Manifest // as the program gave it
	// Manifest is the program's own with all that it left open settled: each input as the user's
	// flags and its files have it, rows as tuples, partitioners chosen, and the host's own stages added.
	Manifest *abi.Manifest
	// Steps has one for each of the manifest's stages that will run. The last gives the output.
	Steps []Step
	Parts output.Spec

	// The rest is set by whoever runs the plan.
	Started  time.Time // the wall clock that guests see
	Warnings []string
	Notes    []string
	Slots    int   // at the start; map tasks are sized for them
	Memory   int64 // a step that reads more than this compresses its spills
}

// Step is how one stage runs. Steps are named by their index, which is also that of their stage.
type Step struct {
	Name       string
	Sources    []Source
	Broadcasts []int
	Exchange   Exchange // between its maps and its reduces

	After   []int // the steps that must end before it begins
	Readers []int // the steps that read its records
	// Feeds is set if its records go only to a join whose other side runs first, so that they can
	// be filtered and partitioned as they are made.
	Feeds *JoinSide
}

// Source is where a step's mappers get records from.
type Source struct {
	Kind  SourceKind
	Index int   // of the input or step
	Join  *Join // if it is one
}

// SourceKind says what a Source is.
type SourceKind int

// The kinds of source.
const (
	FromInput SourceKind = iota
	FromStep
	FromJoin
)

// Steps returns the steps that the source reads.
func (s Source) Steps() []int {
	switch s.Kind {
	case FromStep:
		return []int{s.Index}
	case FromJoin:
		return s.Join.Steps[:]
	}
	return nil
}

// Exchange is a way to move records from the tasks that make them to those that read them.
type Exchange string

// The exchanges.
const (
	NoExchange Exchange = ""          // the records stay in the order of their splits
	Sorted     Exchange = "sorted"    // partitioned, and ordered by key
	Hashed     Exchange = "hashed"    // partitioned, in an order that the input fixes
	Broadcast  Exchange = "broadcast" // every reader gets them all
)

// Input is one of a program's inputs.
type Input struct {
	Read    abi.Input     // as the user's flags have changed it
	Options input.Options // those flags
	Columns []abi.Field   // those of its files, if it reads rows
	Bytes   int64         // estimated, after decompression
	Pruned  int           // files that its conditions ruled out by their partitions
	Packed  bool          // some of it is compressed, so its splits may come slowly

	// A local job starts while its input is still being cut, and the driver is told of each split.
	Splits   []Split
	Complete bool // no more splits will come
}

// Split is a split with its share of Input.Bytes.
type Split struct {
	input.Split
	Bytes int64
}

// Last returns the step whose records are the job's output.
func (p *Plan) Last() int { return len(p.Steps) - 1 }

// Stage returns the stage that a step runs.
func (p *Plan) Stage(step int) *abi.Stage { return &p.Manifest.Stages[step] }

// Reads reports whether any step maps an input.
func (p *Plan) Reads(input int) bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool {
		return slices.Contains(step.Sources, Source{Kind: FromInput, Index: input})
	})
}

// InputBytes estimates the size of all inputs, decompressed.
func (p *Plan) InputBytes() (bytes int64) {
	for _, in := range p.Inputs {
		bytes += in.Bytes
	}
	return bytes
}

// TaskSpec returns what the tasks of a step have in common. The caller adds what a task reads, and
// where it writes.
func (p *Plan) TaskSpec(step int, kind task.Kind) *task.Spec {
	spec := &task.Spec{
		Kind:       kind,
		Program:    p.Program,
		Manifest:   p.Manifest,
		Params:     p.Params,
		Sides:      slices.Clone(p.Files),
		Stage:      step,
		NoCombine:  p.NoCombine,
		SpillCodec: p.SpillCodec,
		Output:     p.Parts,
		Started:    p.Started,
		Timeout:    p.Timeout(),
		SkipBad:    p.SkipBadRecords,
	}
	for _, in := range p.Inputs {
		if in.Read.ReadsRows() {
			if spec.Columns == nil {
				spec.Columns = map[string][]abi.Field{}
			}
			spec.Columns[in.Read.Name] = in.Columns
		}
	}
	return spec
}
