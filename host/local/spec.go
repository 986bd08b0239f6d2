// Package local is the submitter's side of a job: it loads the program, lists the input, plans, and
// claims the output. Run then runs the job on this machine; a cluster's client hands the same
// Session's plan to a coordinator instead.
package local

import (
	"context"
	"io"

	"wasmr/abi"
	"wasmr/host/commit"
	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/program"
	"wasmr/host/report"
	"wasmr/internal/storage"
)

// Spec is a job as the user asked for it. Zero values are the defaults.
type Spec struct {
	plan.Request
	Source    string             // the program as the user named it, for messages
	Manifest  *abi.Manifest      // if set, the program is not asked for its own
	Submitter *program.Submitter // where a native program runs

	Params map[string]string // typed once the program has declared them
	// Bind says what the program reads. It is a function because the user's words may mean something
	// only beside the names in the manifest.
	Bind func(*abi.Manifest) (Bindings, error)
	// ListAhead is the paths of a program's one input, if they are sure to be that. They are listed
	// while the program loads.
	ListAhead []string
	// Arrange, if set, may reorder an input's files, and returns their split size, given the usual one.
	Arrange func(files []storage.File, usual int64) int64

	Stdin  io.Reader // nil if it is a terminal
	Stdout io.Writer // gets the records when there is no Output

	Overwrite bool
	Grow      commit.Growth

	Resume    bool   // reuse the tasks that an earlier run of the same job finished
	Reuse     string // a directory that keeps the results of tasks from run to run
	ReuseSize int64  // its limit
	Detach    bool   // on a cluster: return as soon as the job no longer needs this process
	// ReplayDir receives the files that a failure's replay reads, since scratch does not last.
	ReplayDir string

	Machine
}

// Machine says what a job may use of this machine.
type Machine struct {
	Slots    int
	Memory   int64
	Scratch  string
	CacheDir string // for compiled modules
}

// StdinPath names stdin among an input's paths.
const StdinPath = "-"

// Bindings is what a program reads, by the names that it declares.
type Bindings struct {
	Paths   map[string][]string // files, directories, globs and URLs
	Reading map[string]input.Options
	Files   []SideFile
	// StdinByDefault says that stdin is among Paths only because the user named no input.
	StdinByDefault bool
}

// SideFile is a file that the program reads whole.
type SideFile struct{ Name, Path string }

// Bind is a Spec.Bind for bindings that do not depend on the manifest.
func (b Bindings) Bind(*abi.Manifest) (Bindings, error) { return b, nil }

// Runner is the shape of Run, and of a cluster client's.
type Runner func(ctx context.Context, spec Spec, watch func(report.Status)) (*report.Report, error)
