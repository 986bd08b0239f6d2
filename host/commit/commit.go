// Package commit publishes the files of a job whole or not at all: to a local directory, a store or stdout.
package commit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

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
	Job        string
	Overwrite  bool
	Inputs     []string    // every file that the job reads, which Overwrite must not destroy
	Spec       output.Spec // checked against the destination
	Keep       []string    // attempts of a suspended or killed run to leave in place, for Accept to adopt
	Stdout     io.Writer   // where records go if there is no destination
	Stderr     io.Writer   // where rejects then go; os.Stderr if nil
	ScratchDir string      // holds attempts that are bound for stdout or a remote store

	// Grow, unless it is empty, adds to the destination. It cannot go with Overwrite.
	Grow Growth
	// Fingerprint is equal for runs of the same job on the same input, and Append adds the files
	// of only one of them. If it is empty, every run adds its files.
	Fingerprint string
	// Notify, unless it is nil, tells the user of a commit that did less than was asked.
	Notify func(message string)
	// StopWithin, unless it is zero, limits how long cleaning up, or a commit that has been decided,
	// goes on once Begin's context has ended. The next job with this output does the rest.
	StopWithin time.Duration
}

// Attempt is a finished attempt and what it wrote.
type Attempt struct {
	ID    string
	Order int // its task's index in the last stage, from 0; negative for any other stage
	Files []output.File
}

// Committer publishes a job's output whole or not at all. AttemptDir and Accept are safe for
// concurrent use.
type Committer interface {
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
	// Suspend ends as Abort does, but leaves accepted attempts for a later run's Options.Keep.
	Suspend() error
}

// Begin claims dest, a local directory or a URL, for one job. An empty dest is stdout. It refuses
// a destination that could not be committed, and clears what a killed run left there.
func Begin(ctx context.Context, dest string, opts Options) (Committer, error) {
	if err := opts.Spec.Check(); err != nil {
		return nil, err
	}
	if opts.Grow != "" {
		return nil, fmt.Errorf("cannot %s yet", opts.Grow)
	}
	if dest == "" {
		return beginStream(opts)
	}
	if storage.IsRemote(dest) {
		return beginRemote(ctx, dest, opts)
	}
	return beginLocal(dest, opts)
}

// stagingName names the directory beside a destination. Listings skip it, for its leading dot.
func stagingName(dest string) string {
	if len(dest) > 200 {
		dest = fmt.Sprintf("%x", sha256.Sum256([]byte(dest)))
	}
	return "." + dest + ".wasmr"
}

// safeName makes one harmless path element of any id.
func safeName(id string) string { return strings.ReplaceAll(url.QueryEscape(id), ".", "%2E") }

func attemptName(id string) string { return "attempt-" + safeName(id) }

// check confirms that an attempt's files are in dir as it says. The list may come from a peer.
func (a Attempt) check(dir string) error {
	for _, f := range a.Files {
		if !fs.ValidPath(f.Name) || f.Name == SuccessFile || f.Header < 0 || f.Header > f.Size {
			return fmt.Errorf("attempt %s lists the impossible file %q", a.ID, f.Name)
		}
		info, err := os.Lstat(filepath.Join(dir, f.Name))
		if err != nil {
			return fmt.Errorf("attempt %s lost a file: %w", a.ID, err)
		}
		if !info.Mode().IsRegular() || info.Size() != f.Size {
			return fmt.Errorf("attempt %s wrote %d bytes to %q, which now has %d", a.ID, f.Size, f.Name, info.Size())
		}
	}
	return nil
}

// checkDistinct refuses winners that would overwrite each other.
func checkDistinct(winners []Attempt) error {
	owners := map[string]string{}
	for _, a := range winners {
		for _, f := range a.Files {
			if other, taken := owners[f.Name]; taken {
				return fmt.Errorf("attempts %s and %s both wrote %q", other, a.ID, f.Name)
			}
			owners[f.Name] = a.ID
		}
	}
	return nil
}

func errExists(dest string) error {
	return fmt.Errorf("the output %s already exists: choose another, or replace it with --overwrite", dest)
}

func errNotDir(dest string) error {
	return fmt.Errorf("the output %s already exists, and is not a directory", dest)
}

func errBusy(dest string) error { return fmt.Errorf("another job is writing to %s", dest) }

func errNotOutput(dest string) error {
	return fmt.Errorf("--overwrite will not replace %s: it has no %s, so it may not be a job's output", dest, SuccessFile)
}

func errHoldsInput(dest, input string) error {
	return fmt.Errorf("--overwrite will not replace %s: it holds the input %s", dest, input)
}
