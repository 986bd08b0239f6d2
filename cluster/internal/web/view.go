package web

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"wasmr/cluster/internal/member"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/task"
)

// Limits on what the page is sent of one job, which it asks for twice a second.
const (
	maxAttempts = 2000
	maxLogs     = 200
	maxLogBytes = 1 << 20
	maxBars     = 128 // of a stage's partitions, or its rounds
	maxListed   = 20  // tolerated failures, reasons for reruns, and tasks for each reason
	rateSteps   = 80
)

type overview struct {
	Node    string          `json:"node"`
	Jobs    []listedJob     `json:"jobs"`
	Trouble string          `json:"trouble,omitempty"` // why Jobs may lack some
	Peers   []member.Member `json:"peers"`
	Dev     *Dev            `json:"dev,omitempty"`
}

type listedJob struct {
	ID      string       `json:"id"`
	Name    string       `json:"name"`
	Owner   string       `json:"owner,omitempty"`
	State   report.State `json:"state"`
	Started time.Time    `json:"started"`
	Ended   time.Time    `json:"ended,omitzero"`
}

func listJobs(jobs []report.Status) []listedJob {
	list := make([]listedJob, len(jobs))
	for i, s := range jobs {
		list[i] = listedJob{s.ID, s.Name, s.Owner, s.State, s.Started, s.Ended}
	}
	return list
}

// jobView is a report, cut down to a size that does not grow with the job.
type jobView struct {
	report.Status
	Until          time.Time        `json:"until"` // its end, or now
	Counters       []counterView    `json:"counters"`
	Stages         []stageView      `json:"stages"`
	Failure        *report.Failure  `json:"failure,omitempty"`
	Tolerated      []report.Failure `json:"tolerated"`
	TotalTolerated int              `json:"total_tolerated"`

	Takeovers []report.Takeover `json:"takeovers"`
	Reruns    []rerunsView      `json:"reruns"`

	Attempts     []report.Attempt `json:"attempts"`      // without their logs
	KeptAttempts int              `json:"kept_attempts"` // in the report, from which the rates come
	Logs         []report.Attempt `json:"logs"`
	TotalLogs    int              `json:"total_logs"`
	MapRate      []float64        `json:"map_rate"` // records a second, in equal steps of the job's time
	ReduceRate   []float64        `json:"reduce_rate"`
}

type counterView struct {
	Group   string `json:"group"`
	Name    string `json:"name"`
	Value   int64  `json:"value,string"` // a number would lose digits in JavaScript
	Builtin bool   `json:"builtin"`
}

func viewJob(rep *report.Report, now time.Time) jobView {
	until := cmp.Or(rep.Ended, now)
	view := jobView{
		Status: rep.Status, Until: until, Counters: viewCounters(rep.Counters), Stages: viewStages(rep.Stages, until),
		Failure: rep.Failure, Tolerated: first(rep.Tolerated, maxListed), TotalTolerated: len(rep.Tolerated),
		Takeovers: first(rep.Takeovers, maxBars), Reruns: viewReruns(rep.Attempts),
		Attempts: sample(rep.Attempts), KeptAttempts: len(rep.Attempts),
		MapRate: rate(rep.Attempts, task.Map, rep.Started, until), ReduceRate: rate(rep.Attempts, task.Reduce, rep.Started, until),
	}
	view.Logs, view.TotalLogs = logs(rep.Attempts)
	// A report from the first release has no total, but it has Hadoop's counters.
	launched := rep.Counters[counter.GroupJob]["TOTAL_LAUNCHED_MAPS"] + rep.Counters[counter.GroupJob]["TOTAL_LAUNCHED_REDUCES"]
	view.TotalAttempts = max(rep.TotalAttempts, len(rep.Attempts), int(launched))
	return view
}

// first returns a copy of the start of a list. It is never nil, so that the page gets an array.
func first[T any](list []T, count int) []T { return append([]T{}, list[:min(len(list), count)]...) }

func viewCounters(counters counter.Set) []counterView {
	views := []counterView{}
	for _, group := range slices.Sorted(maps.Keys(counters)) {
		for _, name := range slices.Sorted(maps.Keys(counters[group])) {
			views = append(views, counterView{group, name, counters[group][name], counter.Builtin(group)})
		}
	}
	return views
}
