package shuffle

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// maxFanIn keeps a merge within the usual limit of 1,024 open files.
const maxFanIn = 400

// fanIn returns how many of the first segments one merge can take.
func fanIn(segments []Segment, memory int) int {
	for n, s := range segments {
		if memory -= bufferSize(s); n == maxFanIn || memory < 0 && n >= 2 {
			return n
		}
	}
	return len(segments)
}

// narrow merges neighbouring segments, which keeps values in input order, until one merge can take
// all that are left. It also returns the files that it made and that are still needed.
func narrow(config Config, segments []Segment, stats *Stats) ([]Segment, map[string]bool, error) {
	made := map[string]bool{}
	for at, files := 0, 0; fanIn(segments, len(config.Memory)) < len(segments); at, files = at+1, files+1 {
		if at >= len(segments)-1 {
			at = 0
		}
		// Merge no more than it takes to bring the rest within reach.
		n := min(fanIn(segments[at:], len(config.Memory)), len(segments)-fanIn(segments, len(config.Memory))+1)
		merged, err := mergeToFile(config, segments[at:at+n], filepath.Join(config.Dir, fmt.Sprintf("merge-%d", files)), stats)
		if err != nil {
			return nil, made, err
		}
		made[merged.Path] = true
		for _, s := range segments[at : at+n] {
			if made[s.Path] {
				delete(made, s.Path)
				_ = os.Remove(s.Path)
			}
		}
		segments = append(append(segments[:at:at], merged), segments[at+n:]...)
	}
	return segments, made, nil
}

func mergeToFile(config Config, segments []Segment, path string, stats *Stats) (Segment, error) {
	m, err := newMerger(segments, config.Memory)
	if err != nil {
		return Segment{}, err
	}
	defer m.close()
	w, err := Create(path, config.Codec)
	if err != nil {
		return Segment{}, err
	}
	for ; m.key != nil && w.err == nil; m.advance() {
		if w.appendSorted(m.key, m.value); w.records == 0 {
			config.Tick()
		}
	}
	w.EndSegment()
	run, err := w.Close()
	stats.Spilled += m.records
	stats.BytesRead += m.bytesRead()
	stats.BytesWritten += w.written
	return run.Segment(0), errors.Join(m.err, err)
}
