package task

import (
	"slices"
	"time"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/join"
	"wasmr/host/task/feed"
)

// source is the records of one split, or the groups of a partition.
type source interface {
	feed.Source
	// Progress is how much has been read, from 0 to 1.
	Progress() float64
	// count adds what was read to the counters, once all has been.
	count(p *pass, delivered int64)
	// chargedTo returns the time that reading is a part of.
	chargedTo(*Times) *time.Duration
	close()
}

func (p *pass) openSplit(split Split) (source, error) {
	if in := p.spec.InputOf(split); in != nil {
		reader := input.NewReader(*in, split.Pieces)
		reader.Memory = p.runner.ReaderMemory
		return &fileSource{Reader: reader, input: in, size: input.Split{Pieces: split.Pieces}.Size()}, nil
	}
	if split.Join == nil {
		return &stageSource{Reader: shuffle.OpenStored(split.Segments)}, nil
	}
	defer p.watch.switchTo(p.watch.switchTo(&p.watch.times.Shuffle))
	sides := join.Sides{Build: split.Join.Build, Probe: split.Segments, BuildIsLeft: split.Join.BuildIsLeft, Part: split.Join.Part}
	reader, err := join.Open(p.shuffleConfig(p.joinMemory), p.stage.Sources[split.Source].Join, sides, &p.runner.joinTable)
	if err != nil {
		return nil, err
	}
	return &stageSource{Reader: reader, joined: true}, nil
}

// InputOf returns nil for a split that reads earlier stages.
func (s *Spec) InputOf(split Split) *abi.Input {
	inputs, name := s.Manifest.Inputs, s.Manifest.Stages[s.Stage].Sources[split.Source].Input
	if at := slices.IndexFunc(inputs, func(in abi.Input) bool { return in.Name == name }); at >= 0 {
		return &inputs[at]
	}
	return nil
}

// fileSource is a split of one of the job's inputs.
type fileSource struct {
	*input.Reader
	input *abi.Input
	size  int64
}

func (s *fileSource) Progress() float64 {
	return min(float64(s.BytesRead())/float64(max(s.size, 1)), 1)
}

func (s *fileSource) count(p *pass, delivered int64) {
	p.count(counter.MapInputRecords, delivered)
	if s.input.Format != abi.FormatRange {
		p.count(counter.BytesRead, s.BytesRead())
	}
	if skipped := s.Skipped(); len(s.input.Where) > 0 {
		p.count(counter.SkippedRowGroups, skipped.RowGroups)
		p.count(counter.SkippedPages, skipped.Pages)
		p.count(counter.SkippedRows, skipped.Rows)
	}
	p.result.Notes.Add(s.Notes())
}

func (s *fileSource) chargedTo(t *Times) *time.Duration { return &t.Reading }

func (s *fileSource) close() { _ = s.Close() }

// stageSource is a split of an earlier stage's records, or of a join of two.
type stageSource struct {
	shuffle.Reader
	joined bool
}

func (s *stageSource) count(p *pass, delivered int64) {
	p.count(counter.MapInputRecords, delivered)
	p.countScratch(s.Stats())
	if s.joined {
		p.count(counter.SpilledRecords, s.Stats().Spilled)
	}
}

func (s *stageSource) chargedTo(t *Times) *time.Duration {
	if s.joined {
		return &t.Shuffle
	}
	return &t.Reading
}

func (s *stageSource) close() { s.Close() }
