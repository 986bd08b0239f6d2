// Package report describes a job to its user: its state, stages, attempts and failure.
package report

import (
	"context"
	"errors"
	"time"

	"wasmr/host/commit"
	"wasmr/host/report/counter"
	"wasmr/host/sandbox"
	"wasmr/host/task"
)

// State is how far a job, stage or attempt has come.
type State string

// The states. Killed is for attempts that lost a race, or whose node was lost, and for jobs whose process died.
const (
	Waiting   State = "waiting"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	Killed    State = "killed"
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s != Waiting && s != Running }

// StateOf returns the state of a job that ended with err.
func StateOf(err error) State {
	switch {
	case err == nil:
		return Succeeded
	case errors.Is(err, context.Canceled), errors.Is(err, commit.ErrClosedPipe):
		return Cancelled
	}
	return Failed
}

// Status is a snapshot of a job that is cheap to take. Its texts, like a Report's, come from users'
// code and data, unescaped.
type Status struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Owner       string    `json:"owner,omitempty"` // the user whose credential submitted it
	State       State     `json:"state"`
	Error       string    `json:"error,omitempty"`
	Started     time.Time `json:"started"`
	Ended       time.Time `json:"ended,omitzero"`
	Output      string    `json:"output,omitempty"`
	Coordinator string    `json:"coordinator,omitempty"` // on a cluster
	Slots       int       `json:"slots"`
	Text        string    `json:"status,omitempty"` // the plugin's latest status text
	Notes       []string  `json:"notes,omitempty"`  // what the host has to tell the user
	// Warnings say that the answer may not be what the user meant. They are shown even under --quiet.
	Warnings []string `json:"warnings,omitempty"`
	// TotalAttempts counts all that were started, of which a Report may list only some.
	TotalAttempts int `json:"total_attempts,omitempty"`
	// Counters are those of the attempts that have won so far.
	Counters counter.Set `json:"counters"`
	// Stages has an entry for each round that has begun, and one for each stage that is still waiting.
	Stages []Stage `json:"stages"`
}

// Stage is one round of a stage.
type Stage struct {
	Name       string    `json:"name"`
	Round      int       `json:"round"`
	Inputs     []string  `json:"inputs,omitempty"`
	Reads      []string  `json:"reads,omitempty"` // earlier stages that it maps
	Broadcasts []string  `json:"broadcasts,omitempty"`
	State      State     `json:"state"`
	Started    time.Time `json:"started,omitzero"`
	Ended      time.Time `json:"ended,omitzero"`
	InputBytes int64     `json:"input_bytes"`         // an estimate while compressed input is being read
	Unsettled  bool      `json:"unsettled,omitempty"` // the last round allowed, which still added to its counter
	Joins      []Join    `json:"joins,omitempty"`
	Splits     int       `json:"splits"`
	Maps       Phase     `json:"maps"`
	Reduces    Phase     `json:"reduces"` // no tasks if the stage is map-only

	// The rest is filled only in a Report.
	Counters       counter.Set  `json:"counters,omitempty"`
	PartitionBytes []int64      `json:"partition_bytes,omitempty"` // shuffled to each reducer
	Largest        []task.Group `json:"largest_groups,omitempty"`
	Times          Times        `json:"seconds,omitzero"`
	Slowest        *Slowest     `json:"slowest_task,omitempty"`
}

// Times is where the attempts that won spent their time, in seconds summed over all slots.
type Times struct {
	Reading float64 `json:"reading"`
	Guest   float64 `json:"guest"`
	Shuffle float64 `json:"shuffle"`
	Writing float64 `json:"writing"`
}

// Add adds other's times.
func (t *Times) Add(other Times) {
	t.Reading += other.Reading
	t.Guest += other.Guest
	t.Shuffle += other.Shuffle
	t.Writing += other.Writing
}

// Join is the way that one of a stage's joins ran.
type Join struct {
	Kind       string `json:"kind"`
	Left       string `json:"left"`
	Right      string `json:"right"`
	LeftBytes  int64  `json:"left_bytes"` // as records, after any filter
	RightBytes int64  `json:"right_bytes"`
	Method     string `json:"method"`              // broadcast or hashed
	Broadcast  string `json:"broadcast,omitempty"` // the side that was
	Partitions int    `json:"partitions,omitempty"`
	Filtered   string `json:"filtered,omitempty"` // the side that kept only the other's keys
}

// Phase counts a stage's maps or reduces.
type Phase struct {
	Tasks     int     `json:"tasks"`
	Running   int     `json:"running"`
	Done      int     `json:"done"`
	Failed    int     `json:"failed"`              // given up, within Tuning.MaxFailedPercent
	Restored  int     `json:"restored"`            // of Done, those taken from an earlier run or coordinator
	Compiling bool    `json:"compiling,omitempty"` // an attempt is waiting for the program to be compiled
	Fraction  float64 `json:"fraction"`
	Records   int64   `json:"records"` // read so far
}

// Slowest is the task of a stage that took longest, beside the median of its phase.
type Slowest struct {
	Task          string  `json:"task"`
	Node          string  `json:"node,omitempty"`
	Seconds       float64 `json:"seconds"`
	MedianSeconds float64 `json:"median_seconds"`
}

// Report is all that is known of a job.
type Report struct {
	Status
	Failure   *Failure   `json:"failure,omitempty"`   // the attempt that failed the job, if one did
	Tolerated []Failure  `json:"tolerated,omitempty"` // tasks given up; their records are missing
	Attempts  []Attempt  `json:"attempts"`            // in the order in which they started
	Takeovers []Takeover `json:"takeovers,omitempty"`
	// Profiles has the time of each stage's guests, if the job was profiled. The history does not keep it.
	Profiles map[string]sandbox.Profile `json:"-"`
	// Resumable counts the finished tasks that --resume would reuse.
	Resumable int `json:"resumable,omitempty"`
}

// Takeover is a change of a job's coordinator.
type Takeover struct {
	Time  time.Time `json:"time"`
	From  string    `json:"from"`
	To    string    `json:"to"`
	Epoch int       `json:"epoch"`
}

// Conclude marks the job as having ended now, with err.
func (r *Report) Conclude(err error) {
	r.State, r.Ended, r.Error = StateOf(err), time.Now(), ""
	if err != nil {
		r.Error = err.Error()
	}
	for i := range r.Stages {
		if stage := &r.Stages[i]; stage.State == Running {
			stage.State, stage.Ended = r.State, r.Ended
		}
	}
}

// Attempt is one try at a task. A task's id reads like s0-m-00003 (stage 0, map 3) or s1.2-r-00000
// (stage 1, round 2, reduce 0), and an attempt's like s0-m-00003-a1.
type Attempt struct {
	ID          string    `json:"id"`
	Task        string    `json:"task"`
	Stage       string    `json:"stage"`
	Round       int       `json:"round"`
	Kind        task.Kind `json:"kind"`
	Node        string    `json:"node"`
	State       State     `json:"state"`
	Reason      string    `json:"reason,omitempty"` // why it is not its task's first
	Epoch       int       `json:"epoch,omitempty"`  // of the coordinator that started it
	Speculative bool      `json:"speculative,omitempty"`
	Started     time.Time `json:"started"`
	Ended       time.Time `json:"ended,omitzero"`
	InputBytes  int64     `json:"input_bytes"`
	Records     int64     `json:"records"`
	Fraction    float64   `json:"fraction"`
	Error       string    `json:"error,omitempty"`
	Text        string    `json:"status,omitempty"`
	Log         string    `json:"log,omitempty"`
}

// Failure is the last attempt of a task that failed for good.
type Failure struct {
	task.Failure
	Stage    string `json:"stage"`
	Round    int    `json:"round"`
	Task     string `json:"task"`
	Attempt  string `json:"attempt"`
	Attempts int    `json:"attempts"` // how many were made
	Node     string `json:"node"`
	// Replay runs Case again, once it is given directories. It is nil if there is no Case.
	Replay *task.Spec `json:"-"`
}

func (f *Failure) Error() string {
	return "stage " + f.Stage + ", task " + f.Task + ": " + f.Message
}
