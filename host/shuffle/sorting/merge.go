package sorting

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"wasmr/host/shuffle/segment"
)

// maxFanIn keeps a merge within the usual limit of 1,024 open files.
const maxFanIn = 400

// MergeConfig is what a merge works with.
type MergeConfig struct {
	Memory []byte
	Dir    string // for the files of a premerge
	Codec  string
	Tick   func()                       // called now and then during a premerge
	Keep   func(key, value []byte) bool // chooses the records to merge; nil keeps all
}

// Traffic is what a sort has moved to and from scratch files.
type Traffic struct {
	Records                 int64
	BytesWritten, BytesRead int64
}

// Merger yields the keyed records of any number of sorted segments. If one pass cannot take them
// all, it first premerges some of them into files.
type Merger struct {
	tournament
	config    MergeConfig
	premerged map[string]bool // the files that it made and still needs
	traffic   Traffic         // of the premerges
	total     int64           // stored bytes of the final pass
}

// Merge starts at the first record of segments, which must be in input order.
func Merge(segments []segment.Segment, config MergeConfig) (*Merger, error) {
	m := &Merger{config: config, premerged: map[string]bool{}}
	segments, err := m.premerge(segments)
	if err == nil {
		err = m.open(segments, config)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	m.total = segment.TotalLength(segments)
	return m, nil
}

// fanIn returns how many of the first segments one pass can take.
func (m *Merger) fanIn(segments []segment.Segment) int {
	memory := len(m.config.Memory)
	for n, s := range segments {
		memory -= segment.BufferSize(s)
		if n == maxFanIn || memory < 0 && n >= 2 {
			return n
		}
	}
	return len(segments)
}

// premerge merges neighbouring segments, which keeps values in input order, until one pass can take
// all that are left.
func (m *Merger) premerge(segments []segment.Segment) ([]segment.Segment, error) {
	for at, files := 0, 0; m.fanIn(segments) < len(segments); at, files = at+1, files+1 {
		if at >= len(segments)-1 {
			at = 0
		}
		// Merge no more than it takes to bring the rest within reach.
		n := min(m.fanIn(segments[at:]), len(segments)-m.fanIn(segments)+1)
		merged, err := m.mergeToFile(segments[at:at+n], filepath.Join(m.config.Dir, fmt.Sprintf("merge-%d", files)))
		if err != nil {
			return nil, err
		}
		for _, s := range segments[at : at+n] {
			m.remove(s.Path)
		}
		segments = slices.Concat(segments[:at], []segment.Segment{merged}, segments[at+n:])
	}
	return segments, nil
}

func (m *Merger) mergeToFile(segments []segment.Segment, path string) (segment.Segment, error) {
	const tickEvery = 4096 // records
	var pass tournament
	defer pass.close()
	if err := pass.open(segments, m.config); err != nil {
		return segment.Segment{}, err
	}
	w, err := segment.Create(path, m.config.Codec)
	if err != nil {
		return segment.Segment{}, err
	}
	m.premerged[path] = true
	for n := 0; pass.Key != nil && w.Err() == nil; n++ {
		w.Commit(segment.AppendRecord(w.Pending(), pass.Key, pass.Value))
		pass.Advance()
		if n%tickEvery == 0 {
			m.config.Tick()
		}
	}
	w.EndSegment()
	run, err := w.Close()
	m.traffic.Records += pass.records
	m.traffic.BytesRead += pass.bytesRead()
	m.traffic.BytesWritten += run.Size
	return run.Segment(0), errors.Join(pass.err, err)
}

func (m *Merger) remove(path string) {
	if m.premerged[path] {
		delete(m.premerged, path)
		_ = os.Remove(path) // or else it goes with the attempt's directory
	}
}

// Progress is how much of the final pass has been read, from 0 to 1.
func (m *Merger) Progress() float64 { return min(float64(m.bytesRead())/float64(max(m.total, 1)), 1) }

// Traffic returns what all passes have read and written so far.
func (m *Merger) Traffic() Traffic {
	t := m.traffic
	t.Records += m.records
	t.BytesRead += m.bytesRead()
	return t
}

// Close releases the segments, and removes the premerged files.
func (m *Merger) Close() {
	m.close()
	for path := range m.premerged {
		m.remove(path)
	}
}
