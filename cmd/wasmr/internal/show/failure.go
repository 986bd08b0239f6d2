package show

import (
	"fmt"
	"strings"

	"wasmr/abi"
	"wasmr/host/job"
	"wasmr/host/task"
)

// The most lines shown of a failed attempt's stack, from its top, and of its log, from its end.
const (
	stackLines = 40
	logLines   = 10
)

// Failure says where and why a task failed.
func Failure(f *job.Failure) string {
	rows := [][]string{{"stage", stageName(f.Stage, f.Round)}}
	if f.Task != "" {
		attempt := fmt.Sprintf("%s, after %s", f.Task, Count(f.Attempts, "attempt"))
		if f.Node != "" && f.Node != "local" {
			attempt += ", on " + f.Node
		}
		rows = append(rows, []string{"task", attempt})
	}
	if c := f.Case; c != nil {
		if c.File != "" {
			rows = append(rows, []string{"file", fmt.Sprintf("%s, offset %d", c.File, c.Offset)})
		}
		rows = append(rows, []string{caseNoun(c), c.Text})
	}
	first, more, _ := strings.Cut(f.Message, "\n")
	text := Table("  ", append(rows, []string{"cause", string(f.Cause)}, []string{"error", first})) + indented(more)
	if f.Stack != "" {
		lines := strings.SplitAfter(strings.TrimRight(f.Stack, "\n"), "\n")
		if len(lines) > stackLines {
			lines = append(lines[:stackLines], "...")
		}
		text += "  stack\n" + indented(strings.Join(lines, ""))
	}
	if f.Log != "" {
		lines := strings.SplitAfter(strings.TrimRight(f.Log, "\n"), "\n")
		if len(lines) > logLines {
			lines = append([]string{"...\n"}, lines[len(lines)-logLines:]...)
		}
		text += "  log\n" + indented(strings.Join(lines, ""))
	}
	return text
}

// Replayed says that a replay passed, with its log and counters.
func Replayed(result *task.Result) string {
	text := "It passed this time.\n" + Table("  ", counterRows(result.Counters, false))
	if result.Log != "" {
		text += "  log\n" + indented(result.Log)
	}
	return text
}

func caseNoun(c *task.Case) string {
	if c.Step == abi.StepMap {
		return "record"
	}
	return "group"
}
