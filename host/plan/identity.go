package plan

import (
	"crypto/sha256"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/host/task"
	"wasmr/internal/build"
)

// Seed returns the seed of the guest that maps a split. A split of files takes it from their names
// and its ranges, so it stays the same when other files come or go.
func Seed(step, round int, split task.Split) uint64 {
	hash := fnv.New64a()
	_, _ = fmt.Fprintln(hash, step, round, split.Source) // a hash never fails
	for _, piece := range split.Pieces {
		_, _ = fmt.Fprintf(hash, "%q %d %d\n", piece.Name, piece.Base, piece.Length)
	}
	if len(split.Pieces) == 0 {
		_, _ = fmt.Fprintln(hash, split.Index)
	}
	return hash.Sum64()
}

// Digest is a SHA-256. The zero value stands for something that cannot be named, such as a pipe.
type Digest [sha256.Size]byte

// DigestOf sums up plain data. It must hold no Go maps, whose order is not fixed.
func DigestOf(values ...any) Digest {
	sum := sha256.New()
	_ = msgpack.NewEncoder(sum).EncodeMulti(values...) // plain data, into a hash
	return Digest(sum.Sum(nil))
}

// Identity names all that the result of a task can depend on. The sandbox shows a guest nothing
// else, so two tasks with the same identity give the same records.
//
// It leaves out the task's index, the count of reducers and the clock. Most programs never look at
// these, and a result says whether they were looked at.
type Identity struct {
	Phase   string   // the same for the like tasks of another run of the job
	Factors []Factor // what the tasks of the phase share
	Input   Digest   // what this task alone reads
}

// Factor is one thing that a result depends on, with a name that completes "... changed".
type Factor struct {
	Name   string
	Digest Digest
}

// Key sums up an identity. It is zero if any part cannot be named.
func (id *Identity) Key() Digest {
	unnamed := func(f Factor) bool { return f.Digest == Digest{} }
	if id.Input == (Digest{}) || slices.ContainsFunc(id.Factors, unnamed) {
		return Digest{}
	}
	return DigestOf(id.Factors, id.Input)
}

// Factors returns what every task of a step depends on, whatever earlier steps give.
func (p *Plan) Factors(step int) []Factor {
	program := DigestOf(p.Program.Digest())
	if p.Program.Traits.Native {
		program = Digest{}
	}
	var reading []any
	for _, source := range p.Steps[step].Sources {
		if source.Kind == FromInput {
			reading = append(reading, p.Inputs[source.Index].Options, p.Manifest.Inputs[source.Index])
		}
	}
	for _, in := range p.Inputs {
		reading = append(reading, in.Columns) // every guest is told of these
	}
	return []Factor{
		{"wasmr itself", DigestOf(build.ID())},
		{"the program", program},
		{"the parameters", DigestOf(fmt.Sprint(p.Params))},
		{"the side files", p.FilesDigest},
		{"the reading flags or the input's columns", DigestOf(reading...)},
		{"the stage", DigestOf(step, p.Stage(step), p.Steps[step].Exchange)},
		{"--limit or --no-combine", DigestOf(p.Limit, p.NoCombine)},
	}
}
