package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/report"
)

// writeProfile writes the time of a job's guests in pprof's format, with each sample's stage as a label.
func writeProfile(path string, rep *report.Report) error {
	if path == "" {
		return nil
	}
	p := &profile.Profile{
		SampleType:    []*profile.ValueType{{Type: "guest", Unit: "nanoseconds"}},
		Mapping:       []*profile.Mapping{{ID: 1, File: rep.Name, HasFunctions: true}},
		TimeNanos:     rep.Started.UnixNano(),
		DurationNanos: rep.Ended.Sub(rep.Started).Nanoseconds(),
	}
	locations := map[string]*profile.Location{}
	for _, stage := range slices.Sorted(maps.Keys(rep.Profiles)) {
		stacks := rep.Profiles[stage]
		for _, stack := range slices.Sorted(maps.Keys(stacks)) {
			sample := &profile.Sample{Value: []int64{stacks[stack].Nanoseconds()}, Label: map[string][]string{"stage": {stage}}}
			for frame := range strings.SplitSeq(stack, "\n") {
				if locations[frame] == nil {
					locations[frame] = addLocation(p, frame)
				}
				sample.Location = append(sample.Location, locations[frame])
			}
			p.Sample = append(p.Sample, sample)
		}
	}
	var encoded bytes.Buffer
	err := p.Write(&encoded)
	if err == nil {
		err = os.WriteFile(path, encoded.Bytes(), 0o666)
	}
	if err != nil {
		return fmt.Errorf("--profile: %w", err)
	}
	return nil
}

func addLocation(p *profile.Profile, frame string) *profile.Location {
	name, file, _ := strings.Cut(frame, "\t")
	id := uint64(len(p.Location) + 1)
	function := &profile.Function{ID: id, Name: show.Line(name), Filename: show.Line(file)} // pprof prints them as they are
	location := &profile.Location{ID: id, Mapping: p.Mapping[0], Line: []profile.Line{{Function: function}}}
	p.Function = append(p.Function, function)
	p.Location = append(p.Location, location)
	return location
}
