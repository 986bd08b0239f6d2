// Package command is the user code of a Streaming job. It stands where a plugin would, and turns
// the engine's batches into a command's standard input, and its standard output into records.
package command

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/program"
)

// Kind says what runs a step.
type Kind int

// The kinds.
const (
	Identity  Kind = iota // records pass through
	Aggregate             // Hadoop's ValueAggregatorReducer
	Wasm                  // a WASI command, which is the one of Job.Files that Args[0] names
	Native                // a process, with no sandbox
)

// Command is a mapper, combiner or reducer.
type Command struct {
	Kind    Kind
	Args    []string
	In, Out Layout
}

// Layout is how a key and a value share a line.
type Layout struct {
	Separator string
	KeyFields int  // out: the key ends at this separator, counting from 1
	KeyOnly   bool // the line is the key
	ValueOnly bool // in: the line is the value
}

// Link is a local file or directory under the name that native commands know it by.
type Link struct{ Name, Path string }

// Job is all that the tasks of a Streaming job need to know, beyond its manifest.
type Job struct {
	Mapper, Reducer Command
	Combiner        *Command

	Reducers           int
	PartitionsByFields bool // KeyFieldBasedPartitioner, and not HashPartitioner
	PartitionBy        []KeySpec
	SortBy             []KeySpec // none is byte order
	KeySeparator       string

	OutputSeparator string
	OutputPairs     bool // the output format keeps keys and values apart
	NoOutput        bool

	Files []string // the name of each of the job's side files
	Links []Link

	Env            []string
	ReporterPrefix string
	IgnoreExit     bool
}

// Has reports whether any step is of this kind. A nil job has none.
func (j *Job) Has(kind Kind) bool {
	return j != nil && (j.Mapper.Kind == kind || j.Reducer.Kind == kind || j.Combiner != nil && j.Combiner.Kind == kind)
}

// ProgramKind is the kind of program that Load loads.
const ProgramKind program.Kind = "streaming"

// Bundle returns the job as a program. Its modules travel as side files.
func (j *Job) Bundle() (program.Bundle, error) {
	settings, err := msgpack.Marshal(j)
	return program.Bundle{Kind: ProgramKind, Settings: settings, Traits: program.Traits{
		FilePerSplit:   true, // a command is told its one file
		PlainPartNames: true, // as in Hadoop's older API
		SortedCombiner: j.Combiner != nil,
		NoReplay:       true,
		Native:         j.Has(Native),
	}}, err
}

// Shuffle declares the order and partitions of the keys that the job's mappers emit.
func (j *Job) Shuffle() *abi.Shuffle {
	if j.Reducers == 0 {
		return nil
	}
	s := &abi.Shuffle{Reducer: true, Reducers: j.Reducers, Group: len(j.SortBy), Combiner: j.Reducer.Kind == Aggregate}
	for _, spec := range j.SortBy {
		s.Descending = append(s.Descending, spec.Reverse)
	}
	if j.Reducers > 1 {
		s.Partitioner = abi.PartitionGuest
	}
	return s
}

// check trusts nothing, since a node gets its jobs from the network.
func (j *Job) check(machine *program.Submitter) error {
	if machine == nil && (j.Has(Native) || len(j.Links) > 0) {
		return program.ErrNative
	}
	for _, name := range j.Files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the file name %q leads out of the task's directory", name)
		}
	}
	for _, c := range []*Command{&j.Mapper, j.Combiner, &j.Reducer} {
		switch {
		case c == nil || c.Kind == Identity || c.Kind == Aggregate && c == &j.Reducer:
		case c.Kind != Wasm && c.Kind != Native:
			return errors.New("a step has an unknown kind of command")
		case len(c.Args) == 0 || c.Kind == Wasm && !slices.Contains(j.Files, c.Args[0]):
			return fmt.Errorf("the command %q is not among the job's files", c.Args)
		}
	}
	if slices.ContainsFunc(slices.Concat(j.PartitionBy, j.SortBy), KeySpec.invalid) {
		return errors.New("a key specification is out of range")
	}
	return nil
}
