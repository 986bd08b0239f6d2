package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"wasmr/host/report"
	"wasmr/host/task"
)

func byStart(a, b report.Attempt) int { return a.Started.Compare(b.Started) }

// maxErrorShown bounds the error of an attempt on the timeline. The logs have all of it.
const maxErrorShown = 200

// sample returns the attempts to draw: those that did not simply succeed, and as many of the others
// as there is room for. Both are spread evenly over the job, so that no part of it looks idle.
func sample(attempts []report.Attempt) []report.Attempt {
	var notable, plain []report.Attempt
	for _, a := range attempts {
		a.Log, a.Error = "", fmt.Sprintf("%.*s", maxErrorShown, a.Error)
		if a.State == report.Succeeded && a.Reason == "" {
			plain = append(plain, a)
		} else {
			notable = append(notable, a)
		}
	}
	kept := spread(notable, max(maxAttempts/2, maxAttempts-len(plain)))
	kept = append(kept, spread(plain, maxAttempts-len(kept))...)
	slices.SortStableFunc(kept, byStart)
	return kept
}

// spread returns up to count elements of a list, at equal distances.
func spread[T any](list []T, count int) []T {
	kept := make([]T, min(len(list), count))
	for i := range kept {
		kept[i] = list[i*len(list)/len(kept)]
	}
	return kept
}

// logs returns the attempts that have a log or an error: first those that did not succeed, then the latest.
func logs(attempts []report.Attempt) (kept []report.Attempt, total int) {
	kept = []report.Attempt{}
	bytes := 0
	for _, succeeded := range []bool{false, true} {
		for _, a := range slices.Backward(attempts) {
			if (a.State == report.Succeeded) != succeeded || a.Log == "" && a.Error == "" {
				continue
			}
			total++
			if len(kept) < maxLogs && bytes < maxLogBytes {
				kept = append(kept, a)
				bytes += len(a.Log) + len(a.Error)
			}
		}
	}
	slices.SortStableFunc(kept, byStart)
	return kept, total
}

// rerunsView is the attempts that were made for one reason.
type rerunsView struct {
	Reason string   `json:"reason"`
	Count  int      `json:"count"`
	Tasks  []string `json:"tasks"` // the first few
}

// viewReruns returns the commonest reasons first.
func viewReruns(attempts []report.Attempt) []rerunsView {
	var views []rerunsView
	index := map[string]int{}
	for _, a := range attempts {
		if a.Reason == "" {
			continue
		}
		if _, seen := index[a.Reason]; !seen {
			index[a.Reason] = len(views)
			views = append(views, rerunsView{Reason: a.Reason})
		}
		view := &views[index[a.Reason]]
		view.Count++
		if len(view.Tasks) < maxListed {
			view.Tasks = append(view.Tasks, a.Task)
		}
	}
	slices.SortStableFunc(views, func(a, b rerunsView) int { return b.Count - a.Count })
	return first(views, maxListed)
}

// rate spreads the records of each attempt evenly over the time for which it ran.
func rate(attempts []report.Attempt, kind task.Kind, start, end time.Time) []float64 {
	rates := make([]float64, rateSteps)
	step := end.Sub(start).Seconds() / rateSteps
	for _, a := range attempts {
		from, to := a.Started.Sub(start).Seconds(), cmp.Or(a.Ended, end).Sub(start).Seconds()
		if a.Kind != kind || to <= from || step <= 0 {
			continue
		}
		for i := max(int(from/step), 0); i < rateSteps && float64(i)*step < to; i++ {
			overlap := min(to, float64(i+1)*step) - max(from, float64(i)*step)
			rates[i] += float64(a.Records) * overlap / (to - from) / step
		}
	}
	return rates
}
