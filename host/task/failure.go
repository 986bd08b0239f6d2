package task

import (
	"wasmr/abi"
	"wasmr/host/shuffle"
)

// Cause says what kind of thing made an attempt fail, and so what a scheduler should do next.
type Cause string

// The causes.
const (
	BadRecord   Cause = "bad record"    // the plugin or the format refused a record or group
	Panic       Cause = "panic"         // the plugin panicked, trapped, exited early or broke the ABI
	OverLimit   Cause = "limit"         // the plugin went past a limit, which the message names
	OutOfMemory Cause = "out of memory" // worth a retry only with more memory
	BadInput    Cause = "bad input"     // an input is corrupt, or has changed
	DiskFull    Cause = "disk full"     // worth a retry only on another machine
	Timeout     Cause = "timeout"       // no progress for Spec.Timeout
	LostSegment Cause = "lost segment"  // Failure.Segment is missing or corrupt: rerun what made it
	Crash       Cause = "crash"         // the worker died, or I/O failed
)

// Permanent reports whether another attempt would fail in the same way.
func (c Cause) Permanent() bool {
	return c == BadRecord || c == Panic || c == OverLimit || c == OutOfMemory || c == BadInput
}

// Failure is the error of an attempt. Its texts come from users' code and data, unescaped.
type Failure struct {
	Cause   Cause            `json:"cause"`
	Message string           `json:"message"`
	Stack   string           `json:"stack,omitempty"` // the guest's, innermost call first
	Log     string           `json:"log,omitempty"`
	Case    *Case            `json:"case,omitempty"` // the record or group at fault, if there is one
	Segment *shuffle.Segment `json:"-"`              // as the Spec gave it
}

func (f *Failure) Error() string { return f.Message }

// Case is one record or group, with enough to run it again.
type Case struct {
	Role   abi.Role `json:"step"`
	Source int      `json:"source"`
	Index  int      `json:"index"` // the split or partition
	Seed   uint64   `json:"-"`     // the split's
	File   string   `json:"file,omitempty"`
	Offset int64    `json:"offset"`
	Text   string   `json:"text"` // the record, or the group's key, as text, shortened
	// Batch holds it as the guest got it. It is empty if the format refused the record, or if the
	// group is larger than abi.MaxRecord.
	Batch []byte `json:"-"`
}
