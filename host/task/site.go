package task

import (
	"os"
	"path/filepath"

	"wasmr/abi"
	"wasmr/host/program"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
)

// Site makes a guest a program.Host.
func (g *guest) Site() program.Site {
	site := program.Site{Task: g.task, Attempt: g.spec.Attempt, Dir: g.dir, Log: &g.log, Tick: g.Board.Tick}
	site.Offset = func(record int) int64 {
		_, offset := g.supply.positionOf(record)
		return offset
	}
	for _, side := range g.spec.Sides {
		site.Sides = append(site.Sides, side.File.Path)
	}
	for _, split := range g.spec.Splits {
		if split.Index == g.task.Index && len(split.Pieces) > 0 {
			site.File, site.Start, site.Length = split.Pieces[0].Name, split.Pieces[0].Base, split.Pieces[0].Length
		}
	}
	return site
}

// combineRuns runs a program's sorted combiner over each partition of a map's runs, and returns the
// runs of what it emits. It expects sorted input, and may emit any keys in any order,
// so the hash table that combines for plugins cannot serve it.
func (a *attempt) combineRuns(config shuffle.Config, runs []shuffle.Run) ([]shuffle.Run, shuffle.Stats, error) {
	half := len(config.Memory) / 2
	reading, writing := config, config
	reading.Memory, writing.Memory = config.Memory[:half], config.Memory[half:]
	writing.Dir = filepath.Join(config.Dir, "combined")
	collector := shuffle.NewCollector(writing)
	for partition := range config.Partitions {
		var segments []shuffle.Segment
		for _, run := range runs {
			if segment := run.Segment(partition); segment.Length > 0 {
				segments = append(segments, segment)
			}
		}
		if len(segments) == 0 {
			continue
		}
		groups, err := shuffle.OpenGroups(reading, segments, true)
		if err != nil {
			return nil, shuffle.Stats{}, err
		}
		g := a.newGuest(abi.StepCombine, 0, a.spec.Splits[0].Index)
		g.supply = &supply{feed: groups, grouped: true}
		g.emit = func(batch []byte) error { return collector.Collect(a.digested(batch)) }
		err = g.run()
		stats, _ := groups.Totals()
		if groups.Close(); err != nil {
			return nil, stats, err
		}
		a.count(counter.CombineInputRecords, stats.Records)
	}
	for _, run := range runs {
		_ = os.Remove(run.Path) // or else it goes with the attempt's directory
	}
	combined, stats, err := collector.Finish()
	a.count(counter.CombineOutputRecords, stats.Records)
	return combined, stats, err
}
