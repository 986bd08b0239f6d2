package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"wasmr/host/report"
)

// Jobs returns a table of jobs.
func Jobs(jobs []report.Status) string {
	rows := [][]string{{"ID", "NAME", "STATE", "STARTED", "TIME", "OUTPUT", "OWNER"}}
	for _, s := range jobs {
		started, took := s.Started.Local().Format(time.DateTime), elapsed(s.Started, s.Ended)
		rows = append(rows, []string{s.ID, s.Name, string(s.State), started, took, cmp.Or(s.Output, "-"), cmp.Or(s.Owner, "-")})
	}
	if !slices.ContainsFunc(jobs, func(s report.Status) bool { return s.Owner != "" }) {
		for i, row := range rows {
			rows[i] = row[:len(row)-1]
		}
	}
	return Table("", rows)
}

// Logs returns the log of each attempt under a heading.
func Logs(attempts []report.Attempt) string {
	var out strings.Builder
	for _, a := range attempts {
		head := fmt.Sprintf("%s (%s, %s) %s", a.ID, stageName(a.Stage, a.Round), a.Node, a.State)
		if a.Error != "" {
			head += ": " + a.Error
		}
		out.WriteString(Line(head) + "\n" + indented(a.Log))
	}
	return out.String()
}
