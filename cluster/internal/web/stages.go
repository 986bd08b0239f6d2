package web

import (
	"cmp"
	"slices"
	"time"

	"wasmr/host/report"
	"wasmr/host/report/counter"
)

// stageView is a stage over all its rounds. The Stage is its latest round, but for Started, Times and Slowest.
type stageView struct {
	report.Stage
	Seconds    float64     `json:"took"`    // all rounds together
	Records    int64       `json:"records"` // read by the maps of all rounds
	Tasks      int         `json:"tasks"`
	Done       int         `json:"done"`
	Shares     []shareView `json:"shares"`
	Rounds     *barsView   `json:"rounds,omitempty"`     // milliseconds, if it repeats
	Partitions *barsView   `json:"partitions,omitempty"` // bytes
	Reduced    int64       `json:"reduced"`              // records
}

type shareView struct {
	Name     string  `json:"name"`
	Fraction float64 `json:"fraction"`
	Advice   string  `json:"advice,omitempty"`
}

// barsView is a list of sizes, cut down to a chart.
type barsView struct {
	Count  int     `json:"count"`
	Median int64   `json:"median"`
	PerBar int     `json:"per_bar"`
	Bars   []int64 `json:"bars"` // the largest of each PerBar sizes
}

func viewStages(rounds []report.Stage, until time.Time) []stageView {
	var names []string
	byName := map[string][]report.Stage{}
	for _, round := range rounds {
		if byName[round.Name] == nil {
			names = append(names, round.Name)
		}
		byName[round.Name] = append(byName[round.Name], round)
	}
	views := []stageView{}
	for _, name := range names {
		views = append(views, viewStage(byName[name], until))
	}
	return views
}

func viewStage(rounds []report.Stage, until time.Time) stageView {
	latest := rounds[len(rounds)-1]
	view := stageView{
		Stage: latest, Shares: []shareView{},
		Partitions: viewBars(latest.PartitionBytes), Reduced: latest.Counters.Get(counter.ReduceInputRecords),
	}
	view.Counters, view.PartitionBytes = nil, nil
	view.Started, view.Times = rounds[0].Started, report.Times{}
	var milliseconds []int64
	for _, round := range rounds {
		view.Records += round.Maps.Records
		view.Tasks += round.Maps.Tasks + round.Reduces.Tasks
		view.Done += round.Maps.Done + round.Reduces.Done
		view.Times.Add(round.Times)
		if round.Slowest != nil && (view.Slowest == nil || round.Slowest.Seconds > view.Slowest.Seconds) {
			view.Slowest = round.Slowest
		}
		if !round.Started.IsZero() {
			took := cmp.Or(round.Ended, until).Sub(round.Started)
			view.Seconds += took.Seconds()
			milliseconds = append(milliseconds, took.Milliseconds())
		}
	}
	if len(rounds) > 1 {
		view.Rounds = viewBars(milliseconds)
	}
	if view.Times.Total() > 0 {
		for _, share := range view.Times.Shares() {
			view.Shares = append(view.Shares, shareView{share.Name, share.Fraction, share.Advice})
		}
	}
	return view
}

func viewBars(sizes []int64) *barsView {
	if len(sizes) == 0 {
		return nil
	}
	view := &barsView{Count: len(sizes), Median: slices.Sorted(slices.Values(sizes))[len(sizes)/2], PerBar: (len(sizes) + maxBars - 1) / maxBars}
	for neighbours := range slices.Chunk(sizes, view.PerBar) {
		view.Bars = append(view.Bars, slices.Max(neighbours))
	}
	return view
}
