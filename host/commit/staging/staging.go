// Package staging names what lies in the hidden directory beside an output. In a store that is:
//
//	ledger/claim-N/record    the job whose turn N is; it exists while the turn is open
//	ledger/commit-N/record   how the turn ends: with a change, or void
//	jobs/JOB/                the job's uploads and its heartbeat
//
// Package commit writes these, and says how jobs take turns. Readers of an output look at them too.
package staging

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"wasmr/internal/storage"
)

// Name names the directory beside an output. Listings skip it, for its leading dot.
func Name(output string) string {
	if len(output) > 200 {
		output = fmt.Sprintf("%x", sha256.Sum256([]byte(output)))
	}
	return "." + output + ".wasmr"
}

// Dir is the URL of that directory in a store.
type Dir string

// Kind is a kind of record in the ledger.
type Kind string

// The kinds of record.
const (
	Claim  Kind = "claim"
	Commit Kind = "commit"
)

// Jobs is the directory that holds each JobDir.
func (d Dir) Jobs() string { return string(d) + "/jobs" }

// JobDir is where a job keeps its files. The name must be safe as an element of a path.
func (d Dir) JobDir(name string) string { return d.Jobs() + "/" + name }

func (d Dir) ledger() string { return string(d) + "/ledger" }

func (d Dir) recordDir(kind Kind, turn int) string {
	return fmt.Sprintf("%s/%s-%d", d.ledger(), kind, turn)
}

// RecordURL is where a record is, if it exists.
func (d Dir) RecordURL(kind Kind, turn int) string { return d.recordDir(kind, turn) + "/record" }

// RecordFiles lists a record and its directory, for Store.Remove.
func (d Dir) RecordFiles(kind Kind, turn int) []storage.File {
	return []storage.File{{Path: d.recordDir(kind, turn), Dir: true}, {Path: d.RecordURL(kind, turn)}}
}

// Turns lists the turns that have a claim, and those that have a commit record.
func (d Dir) Turns(ctx context.Context) (claimed, decided []int, _ error) {
	entries, err := storage.ListPrefix(ctx, d.ledger(), "")
	for _, f := range entries {
		kind, digits, _ := strings.Cut(path.Base(f.Path), "-")
		turn, notNumber := strconv.Atoi(digits)
		switch {
		case notNumber != nil:
		case Kind(kind) == Claim:
			claimed = append(claimed, turn)
		case Kind(kind) == Commit:
			decided = append(decided, turn)
		}
	}
	return claimed, decided, err
}

// HasOpenCommit reports whether a commit has been decided, and its claim is not yet given back.
func (d Dir) HasOpenCommit(ctx context.Context) bool {
	claimed, decided, _ := d.Turns(ctx) // a reader need not have the right to look
	return slices.ContainsFunc(claimed, func(turn int) bool { return slices.Contains(decided, turn) })
}
