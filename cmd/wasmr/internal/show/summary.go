package show

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"wasmr/host/report"
	"wasmr/host/report/counter"
)

// A task or group is skewed if it is this many times its peers, and large enough to cost time.
const (
	skewFactor  = 2
	skewSeconds = 1
	skewRecords = 10_000
)

// shownSeconds is the least time of a stage whose parts are shown unasked.
const shownSeconds = 0.1

// Summary is the closing account of a job.
type Summary struct {
	*report.Report
	Quiet  bool     // only what went wrong
	Full   bool     // also the built-in counters, and the slowest tasks and largest groups without skew
	Replay []string // the command that runs the failing record again
}

func (s Summary) String() string {
	var out strings.Builder
	if s.State != report.Succeeded || !s.Quiet {
		out.WriteString(Message(s.headline()) + "\n")
	}
	if s.Full || s.State == report.Succeeded && !s.Quiet {
		out.WriteString(Table("  ", s.stages()) + Table("  ", counterRows(s.Counters, s.Full)))
	}
	for _, note := range s.notes() {
		out.WriteString("note: " + Line(note) + "\n")
	}
	for _, warning := range s.warnings() {
		out.WriteString("warning: " + Line(warning) + "\n")
	}
	if s.Failure != nil {
		out.WriteString(Failure(s.Failure))
	}
	if s.Resumable > 0 && s.State != report.Succeeded {
		fmt.Fprintf(&out, "To keep %s, run the same command with --resume.\n", Count(s.Resumable, "finished task"))
	}
	if s.Replay != nil {
		fmt.Fprintf(&out, "To run just this %s again:\n  %s\n", caseNoun(s.Failure.Case), Command(s.Replay))
	}
	return out.String()
}

func (s Summary) headline() string {
	head, took := fmt.Sprintf("Job %s (%s) ", s.ID, s.Name), elapsed(s.Started, s.Ended)
	switch {
	case s.State == report.Succeeded:
		head += fmt.Sprintf("succeeded in %s: read %s, wrote %s", took,
			Size(s.Counters.Get(counter.BytesRead)), Size(s.Counters.Get(counter.BytesWritten)))
		if s.Output != "" {
			head += " to " + s.Output
		}
		return head
	case !s.State.Ended():
		return head + fmt.Sprintf("has been %s for %s", s.State, took)
	case s.State != report.Failed:
		return head + fmt.Sprintf("was %s after %s", s.State, took)
	case s.Failure != nil:
		return head + "failed after " + took
	}
	return head + "failed after " + took + ": " + s.Error
}

// stages gives a row for each stage, of which a repeated one shows its last round unless all is asked for.
func (s Summary) stages() (rows [][]string) {
	for i, stage := range s.Stages {
		if !s.Full && i+1 < len(s.Stages) && s.Stages[i+1].Name == stage.Name {
			continue
		}
		name := stageName(stage.Name, stage.Round)
		rows = append(rows, []string{name, stageWork(stage)})
		for _, join := range stage.Joins {
			rows = append(rows, []string{"", joinText(join)})
		}
		for _, line := range s.timeLines(stage.Times) {
			rows = append(rows, []string{"", line})
		}
		for _, note := range s.skew(stage) {
			rows = append(rows, []string{"", note})
		}
	}
	return rows
}

func stageWork(stage report.Stage) string {
	if stage.State == report.Waiting {
		return string(stage.State)
	}
	var parts []string
	for _, p := range phases(stage) {
		part := Count(p.Tasks, p.name)
		if p.Done < p.Tasks {
			part = Number(p.Done) + " of " + part
		}
		parts = append(parts, part)
	}
	if reused := stage.Maps.Restored + stage.Reduces.Restored; reused > 0 {
		parts = append(parts, Number(reused)+" of them reused")
	}
	emitted := counter.ReduceOutputRecords
	if stage.Reduces.Tasks == 0 {
		emitted = counter.MapOutputRecords
	}
	if stage.State == report.Succeeded && stage.Counters != nil {
		named := stage.Counters.Get(counter.NamedOutputRecords)
		parts = append(parts, Count(stage.Counters.Get(counter.MapInputRecords), "record")+" in", Number(stage.Counters.Get(emitted)+named)+" out")
		if named > 0 {
			parts = append(parts, Number(named)+" of them to named outputs")
		}
	} else {
		parts = append(parts, string(stage.State))
	}
	if !stage.Ended.IsZero() {
		parts = append(parts, elapsed(stage.Started, stage.Ended))
	}
	return strings.Join(parts, ", ")
}

// timeLines says where a stage's time went, unless it was over in a moment.
func (s Summary) timeLines(times report.Times) (lines []string) {
	if times.Total() == 0 || times.Total() < shownSeconds && !s.Full {
		return nil
	}
	var parts []string
	for _, share := range times.Shares() {
		parts = append(parts, fmt.Sprintf("%s %.0f%%", share.Name, 100*share.Fraction))
		if share.Advice != "" {
			lines = append(lines, fmt.Sprintf("%s takes most of the time: %s", share.Name, share.Advice))
		}
	}
	return slices.Insert(lines, 0, "time: "+strings.Join(parts, ", "))
}

func joinText(j report.Join) string {
	text := fmt.Sprintf("%s join of %s (%s) and %s (%s): ", j.Kind, j.Left, Size(j.LeftBytes), j.Right, Size(j.RightBytes))
	if j.Broadcast != "" {
		text += "broadcast " + j.Broadcast
	} else {
		text += "hashed into " + Count(j.Partitions, "partition")
	}
	if j.Filtered != "" {
		text += ", " + j.Filtered + " filtered by the other's keys"
	}
	return text
}

func (s Summary) skew(stage report.Stage) (notes []string) {
	note := func(skewed bool, text string) {
		if skewed {
			notes = append(notes, "skew: "+text)
		} else if s.Full {
			notes = append(notes, text)
		}
	}
	if slow := stage.Slowest; slow != nil && max(stage.Maps.Tasks, stage.Reduces.Tasks) > 1 {
		note(slow.Seconds >= skewSeconds && slow.Seconds >= skewFactor*slow.MedianSeconds,
			fmt.Sprintf("the slowest task, %s, took %s; the median is %s", slow.Task, seconds(slow.Seconds), seconds(slow.MedianSeconds)))
	}
	records, groups := stage.Counters.Get(counter.ReduceInputRecords), stage.Counters.Get(counter.ReduceInputGroups)
	if len(stage.Largest) == 0 || groups == 0 || stage.Largest[0].Records < 2 {
		return notes
	}
	var largest []string
	for _, group := range stage.Largest[:min(3, len(stage.Largest))] {
		largest = append(largest, fmt.Sprintf("%q (%s, %d%%)", group.Key, Count(group.Records, "record"), 100*group.Records/max(records, 1)))
	}
	// A hot key holds a tenth of all records, and far more than the other groups do on average.
	top := stage.Largest[0].Records
	note(top >= skewRecords && 10*top >= records && top >= skewFactor*(records-top)/max(groups-1, 1),
		"the largest groups are "+strings.Join(largest, ", "))
	return notes
}

func seconds(s float64) string { return Duration(time.Duration(s * float64(time.Second))) }

func counterRows(counters counter.Set, builtin bool) (rows [][]string) {
	for _, group := range slices.Sorted(maps.Keys(counters)) {
		if counter.Builtin(group) && !builtin {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(counters[group])) {
			rows = append(rows, []string{group + "." + name, Number(counters[group][name])})
		}
	}
	return rows
}

// notes says what the host guessed, passed over, reused and changed.
func (s Summary) notes() (notes []string) {
	if s.Quiet {
		return nil
	}
	notes = slices.Clone(s.Notes)
	if s.State != report.Succeeded {
		return notes
	}
	var skipped []string
	for _, part := range []struct {
		id   counter.ID
		noun string
	}{{counter.SkippedFiles, "file"}, {counter.SkippedRowGroups, "row group"}, {counter.SkippedPages, "page"}, {counter.SkippedRows, "row"}} {
		if n := s.Counters.Get(part.id); n > 0 {
			skipped = append(skipped, Count(n, part.noun))
		}
	}
	if len(skipped) > 0 {
		notes = append(notes, "the inputs' conditions ruled out "+strings.Join(skipped, ", "))
	}
	if n := s.Counters.Get(counter.GuardedCells); n > 0 {
		notes = append(notes, fmt.Sprintf("wrote an apostrophe before %s that a spreadsheet could run; --raw-cells writes them as they are", Count(n, "cell")))
	}
	return notes
}

// warnings says where a job that succeeded left records out, or met trouble.
func (s Summary) warnings() (warnings []string) {
	if s.State != report.Succeeded {
		return nil
	}
	warnings = slices.Clone(s.Warnings)
	where := ""
	if s.Output != "" {
		where = "; see " + strings.TrimSuffix(s.Output, "/") + "/_rejects/"
	}
	if n := s.Counters.Get(counter.MapSkippedRecords); n > 0 {
		warnings = append(warnings, "skipped "+Count(n, "bad record")+where)
	}
	if n := s.Counters.Get(counter.ReduceSkippedGroups); n > 0 {
		warnings = append(warnings, "skipped "+Count(n, "bad group")+where)
	}
	if len(s.Tolerated) > 0 {
		warnings = append(warnings, fmt.Sprintf("the output lacks the records of %s; the first: %v",
			Count(len(s.Tolerated), "failed task"), &s.Tolerated[0]))
	}
	failed := 0
	for _, attempt := range s.Attempts {
		if attempt.State == report.Failed {
			failed++
		}
	}
	if failed > 0 && !s.Quiet {
		warnings = append(warnings, fmt.Sprintf("%s failed; 'wasmr logs %s' says why", Count(failed, "attempt"), s.ID))
	}
	return warnings
}
