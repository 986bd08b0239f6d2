package show

import (
	"fmt"
	"strings"

	"wasmr/abi"
	"wasmr/host/report"
	"wasmr/host/task"
)

// The most that is shown of a failed attempt.
const (
	stackLines = 40
	logLines   = 10
	lineBytes  = 200
)

// Failure says where and why a task failed.
func Failure(f *report.Failure) string {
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
	log := f.Log
	if before, _, found := strings.Cut(log, f.Stack); found && f.Stack != "" {
		log, _, _ = strings.Cut(before, first) // Go's runtime logs a panic too
	}
	// A worker that crashed says why first, and a plugin says it last.
	return text + excerpt("stack", f.Stack, stackLines, false) + excerpt("log", log, logLines, f.Cause != task.Crash)
}

// excerpt returns some lines from the start or the end of a text, under a title.
func excerpt(title, text string, count int, fromEnd bool) string {
	if text == "" {
		return ""
	}
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	if len(lines) > count && fromEnd {
		lines = append([]string{"..."}, lines[len(lines)-count:]...)
	} else if len(lines) > count {
		lines = append(lines[:count], "...")
	}
	for i, line := range lines {
		if len(line) > lineBytes {
			lines[i] = line[:lineBytes] + "..."
		}
	}
	return "  " + title + "\n" + indented(strings.Join(lines, "\n"))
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
	if c.Role == abi.RoleMap {
		return "record"
	}
	return "group"
}
