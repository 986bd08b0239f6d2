// Package commit publishes the files of a job whole or not at all: to a local directory, a store or stdout.
//
// Attempts write their files under staged names, which no glob for parts matches. At the end, the
// winners' files and the destination as it then is make a change (change.go), which either replaces
// the destination or adds to it as a table (table.go). A local directory is guarded by a lock, and one
// in a store by a ledger. docs/commits.md has the steps, and what a crash leaves after each.
package commit

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"wasmr/host/commit/journal"
	"wasmr/host/output"
	"wasmr/internal/storage"
)

// SuccessFile marks an output as whole.
const SuccessFile = "_SUCCESS"

// Growth is a way to add a job's files to a table, which is an output that may exist already.
type Growth string

// The ways to add to a table.
const (
	Append              Growth = "append"               // keep every old file
	OverwritePartitions Growth = "overwrite-partitions" // replace the files of each directory that the job writes to
)

// Options says how a job's output is committed.
type Options struct {
	Job       string
	Overwrite bool
	Inputs    []string    // every file that the job reads, which the commit must not destroy
	Spec      output.Spec // gives the schema that is published with the files
	Stdout    io.Writer   // where records go if there is no destination
	Stderr    io.Writer   // where rejects then go; os.Stderr if nil

	// ScratchDir holds attempts that are bound for stdout or a store. A local output is put together
	// there if it is on the same file system.
	ScratchDir string
	// Grow, unless it is empty, adds to the destination. It cannot go with Overwrite.
	Grow Growth
	// Fingerprint is equal for runs of the same job on the same input, and Append adds the files
	// of only one of them. If it is empty, every run adds its files.
	Fingerprint string
	// Notify, unless it is nil, tells the user of a commit that did less than was asked.
	Notify func(message string)
	// Background, unless it is nil, runs the cleaning up after a local commit, so that Commit need not wait for it.
	Background func(cleanUp func())
	// StopWithin, unless it is zero, limits how long cleaning up, or a commit that has been decided,
	// goes on once the job's context has ended. The next job with this output does the rest.
	StopWithin time.Duration
}

func (o Options) notify(message string) {
	if o.Notify != nil && message != "" {
		o.Notify(message)
	}
}

// Committer publishes a job's output whole or not at all. AttemptDir and Accept are safe for
// concurrent use.
type Committer interface {
	// SetSpec replaces Options.Spec once the output's types are known, before any attempt starts.
	// It refuses types that do not fit the table that the job adds to. Those that are inferred
	// from the records come with the winners.
	SetSpec(ctx context.Context, spec output.Spec) error
	// AttemptDir is the local directory where an attempt writes, or where its files are fetched to.
	AttemptDir(attempt string) string
	// Durable is the value for Spec.Durable. If it is true, Accept may be left to Commit.
	Durable() bool
	// Accept takes a finished attempt, which may yet lose. A remote store uploads it here.
	Accept(ctx context.Context, a Attempt) error
	// Commit publishes the winners, one accepted attempt for each task, and cleans up. If it
	// fails, the caller must Abort or Suspend.
	Commit(ctx context.Context, winners []Attempt) error
	// Abort removes all that is not committed. It may follow any other call.
	Abort() error
	// Suspend ends as Abort does, but in a store leaves the claim and the uploads, for a Committer
	// with the same job id.
	Suspend() error
}

// Begin claims dest, a local directory or a URL, for one job. An empty dest is stdout. It refuses
// a destination that could not be committed, and clears or mends what a killed run left there.
func Begin(ctx context.Context, dest string, opts Options) (Committer, error) {
	if err := opts.Spec.Check(); err != nil {
		return nil, err
	}
	switch {
	case opts.Grow != "" && opts.Overwrite:
		return nil, fmt.Errorf("--%s cannot go with --overwrite", opts.Grow)
	case opts.Grow != "" && dest == "":
		return nil, fmt.Errorf("--%s needs a directory: give one with -o", opts.Grow)
	case dest == "":
		return beginStream(opts)
	case storage.IsRemote(dest):
		return beginRemote(ctx, dest, opts)
	}
	return beginLocal(ctx, dest, opts)
}

func errExists(dest string) error {
	return fmt.Errorf("the output %s already exists: choose another, replace it with --overwrite, "+
		"or add to it with --append or --overwrite-partitions", dest)
}

func errNotDir(dest string) error {
	return fmt.Errorf("the output %s already exists, and is not a directory", dest)
}

func errBusy(dest string) error { return fmt.Errorf("another job is writing to %s", dest) }

func errHoldsInput(dest, input string) error {
	return fmt.Errorf("--overwrite will not replace %s: it holds the input %s", dest, input)
}

// checkIsOutput refuses to change a directory, given its entries, unless it is empty or a job wrote it.
// A table whose last commit was cut short has its journal, but no SuccessFile.
func (o Options) checkIsOutput(dest string, entries []storage.File) error {
	if len(entries) == 0 || hasEntry(entries, SuccessFile) || hasEntry(entries, journal.Dir) {
		return nil
	}
	refusal := "--overwrite will not replace"
	if o.Grow != "" {
		refusal = fmt.Sprintf("--%s will not change", o.Grow)
	}
	return fmt.Errorf("%s %s: it has no %s, so it may not be a job's output", refusal, dest, SuccessFile)
}

func hasEntry(entries []storage.File, name string) bool {
	return slices.ContainsFunc(entries, func(f storage.File) bool { return path.Base(f.Path) == name })
}
