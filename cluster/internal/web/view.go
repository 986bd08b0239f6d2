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
	maxBars     = 128 // of a stage's partitions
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
	State   report.State `json:"state"`
	Started time.Time    `json:"started"`
	Ended   time.Time    `json:"ended,omitzero"`
}

func listJobs(jobs []report.Status) []listedJob {
	list := make([]listedJob, len(jobs))
	for i, s := range jobs {
		list[i] = listedJob{s.ID, s.Name, s.State, s.Started, s.Ended}
	}
	return list
}

// jobView is a report, cut down to a size that does not grow with the job.
type jobView struct {
	report.Status
	Until     time.Time       `json:"until"` // its end, or now
	Counters  []counterView   `json:"counters"`
	Stages    []stageView     `json:"stages"`
	Failure   *report.Failure `json:"failure,omitempty"`
	Tolerated int             `json:"tolerated"`

	Attempts      []report.Attempt `json:"attempts"` // without their logs
	TotalAttempts int              `json:"total_attempts"`
	Logs          []report.Attempt `json:"logs"`
	TotalLogs     int              `json:"total_logs"`
	MapRate       []float64        `json:"map_rate"` // records a second, in equal steps of the job's time
	ReduceRate    []float64        `json:"reduce_rate"`
}

type counterView struct {
	Group   string `json:"group"`
	Name    string `json:"name"`
	Value   int64  `json:"value,string"` // a number would lose digits in JavaScript
	Builtin bool   `json:"builtin"`
}

type stageView struct {
	report.Stage
	Partitions *partitionsView `json:"partitions,omitempty"`
	Reduced    int64           `json:"reduced"` // records
}

type partitionsView struct {
	Count  int     `json:"count"`
	Median int64   `json:"median"`
	PerBar int     `json:"per_bar"`
	Bars   []int64 `json:"bars"` // the largest of each PerBar partitions
}

func viewJob(rep *report.Report, now time.Time) jobView {
	view := jobView{
		Status: rep.Status, Until: cmp.Or(rep.Ended, now), Failure: rep.Failure, Tolerated: len(rep.Tolerated),
		Counters: []counterView{}, Stages: []stageView{}, TotalAttempts: len(rep.Attempts),
	}
	for _, group := range slices.Sorted(maps.Keys(rep.Counters)) {
		for _, name := range slices.Sorted(maps.Keys(rep.Counters[group])) {
			view.Counters = append(view.Counters, counterView{group, name, rep.Counters[group][name], counter.Builtin(group)})
		}
	}
	for _, stage := range rep.Stages {
		v := stageView{stage, viewPartitions(stage.PartitionBytes), stage.Counters.Get(counter.ReduceInputRecords)}
		v.Counters, v.PartitionBytes = nil, nil
		view.Stages = append(view.Stages, v)
	}
	view.MapRate = rate(rep.Attempts, task.Map, rep.Started, view.Until)
	view.ReduceRate = rate(rep.Attempts, task.Reduce, rep.Started, view.Until)

	ranked := mostTelling(rep.Attempts)
	view.Logs, view.TotalLogs = logs(ranked)
	view.Attempts = ranked[:min(len(ranked), maxAttempts)]
	for i := range view.Attempts {
		view.Attempts[i].Log, view.Attempts[i].Error = "", ""
	}
	for _, list := range [][]report.Attempt{view.Attempts, view.Logs} {
		slices.SortStableFunc(list, func(a, b report.Attempt) int { return a.Started.Compare(b.Started) })
	}
	return view
}

// mostTelling returns a copy of the attempts with those that did not succeed first, and then the latest.
func mostTelling(attempts []report.Attempt) []report.Attempt {
	ranked := make([]report.Attempt, 0, len(attempts))
	for _, succeeded := range []bool{false, true} {
		for _, a := range slices.Backward(attempts) {
			if (a.State == report.Succeeded) == succeeded {
				ranked = append(ranked, a)
			}
		}
	}
	return ranked
}

func logs(attempts []report.Attempt) (kept []report.Attempt, total int) {
	kept = []report.Attempt{}
	bytes := 0
	for _, a := range attempts {
		if a.Log == "" && a.Error == "" {
			continue
		}
		if total++; total <= maxLogs && bytes < maxLogBytes {
			kept, bytes = append(kept, a), bytes+len(a.Log)+len(a.Error)
		}
	}
	return kept, total
}

func viewPartitions(sizes []int64) *partitionsView {
	if len(sizes) == 0 {
		return nil
	}
	view := &partitionsView{Count: len(sizes), Median: slices.Sorted(slices.Values(sizes))[len(sizes)/2], PerBar: (len(sizes) + maxBars - 1) / maxBars}
	for neighbours := range slices.Chunk(sizes, view.PerBar) {
		view.Bars = append(view.Bars, slices.Max(neighbours))
	}
	return view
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
