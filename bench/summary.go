package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// results holds the measurements of each case, by engine.
type results map[string]map[string]measurement

// comparisons are the ratios that the README gives: an engine against the fastest of its peers on each job.
var comparisons = []struct {
	engine string
	peers  []string
}{
	{"rust", nativeEngines},
	{"go", []string{"hadoop", "spark"}},
	{"python", []string{"pyspark"}},
	{"js", []string{"pyspark"}},
}

// printHeadlines gives each comparison's geometric mean over the main cases, and its worst case.
func (r results) printHeadlines() {
	for _, c := range comparisons {
		var logSum, jobs float64
		worst, worstCase := math.Inf(1), ""
		for _, name := range slices.Sorted(maps.Keys(r)) {
			ours, ran := r[name][c.engine]
			fastest := math.Inf(1)
			for _, peer := range c.peers {
				if theirs, ran := r[name][peer]; ran {
					fastest = min(fastest, theirs.wall.Seconds())
				}
			}
			if !ran || math.IsInf(fastest, 1) || !strings.HasPrefix(name, "main/") {
				continue
			}
			ratio := fastest / ours.wall.Seconds()
			logSum, jobs = logSum+math.Log(ratio), jobs+1
			if ratio < worst {
				worst, worstCase = ratio, name
			}
		}
		if jobs > 0 {
			fmt.Printf("%s against the fastest of %s: %.2fx over %.0f jobs; worst %.2fx, on %s\n",
				c.engine, strings.Join(c.peers, ", "), math.Exp(logSum/jobs), jobs, worst, worstCase)
		}
	}
}

// checkGrowth names the growth cases that took too long or too much memory.
func (r results) checkGrowth() error {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(r)) {
		small, large := r[name]["N"], r[name]["10N"]
		if small.wall == 0 || large.wall == 0 {
			continue
		}
		if ratio := large.wall.Seconds() / small.wall.Seconds(); ratio > growthLimit {
			faults = append(faults, fmt.Errorf("%s: ten times the work took %.1f times as long", name, ratio))
		}
		if large.peak > growthMemory {
			faults = append(faults, fmt.Errorf("%s: it took %d MiB, over its --memory", name, large.peak>>20))
		}
	}
	return errors.Join(faults...)
}
