package show

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"wasmr/host/report"
)

// Jobs returns a table of jobs.
func Jobs(jobs []report.Status) string {
	rows := [][]string{{"ID", "NAME", "STATE", "STARTED", "TIME", "OUTPUT"}}
	for _, s := range jobs {
		rows = append(rows, []string{
			s.ID, s.Name, string(s.State), s.Started.Local().Format(time.DateTime), elapsed(s.Started, s.Ended), cmp.Or(s.Output, "-"),
		})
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
