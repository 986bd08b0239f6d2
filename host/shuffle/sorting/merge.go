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
	Dir    string // for the files that it makes
	Codec  string
	Tick   func()                       // called now and then before the first record
	Keep   func(key, value []byte) bool // chooses the records to merge; nil keeps all

	compressed *[]byte // shared by all its readers
}

// Traffic is what a sort has moved to and from scratch files.
type Traffic struct {
	Records                 int64
	BytesWritten, BytesRead int64
}

// Merger yields, in order, the keyed records of any number of segments.
//
// If they are all unsorted, and fit in its memory, it sorts them there. Otherwise it sorts those that are
// unsorted into files, and merges. If one pass cannot take all, it first premerges some into files too.
type Merger struct {
	// Key and Value are the current record, valid until Advance. Key is nil at the end, or after an error.
	Key, Value []byte
	data       []byte
	offsets    []uint32 // of the current record, and the rest of its batch

	loaded  inOrder    // what it sorted in memory, or else
	merging tournament // the final pass
	total   int64      // records in loaded, or else stored bytes of the final pass

	config  MergeConfig
	files   map[string]bool // that it made, and whether it still needs them
	traffic Traffic         // before the final pass
}

// Merge starts at the first record of segments, which must be in input order.
func Merge(segments []segment.Segment, config MergeConfig) (*Merger, error) {
	config.compressed = new([]byte)
	m := &Merger{config: config, files: map[string]bool{}}
	segments, err := m.sortAll(segments)
	if err == nil {
		segments, err = m.premerge(segments)
	}
	if err == nil {
		err = m.merging.open(segments, &m.config)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	m.total = segment.TotalLength(segments) + int64(len(m.loaded.offsets))
	m.NextBatch()
	return m, nil
}

// Batch returns the current record and some that follow it, as their offsets in data. Slack follows each.
func (m *Merger) Batch() (data []byte, offsets []uint32) { return m.data, m.offsets }

// NextBatch moves past the records of Batch, whose bytes it may overwrite.
func (m *Merger) NextBatch() {
	if len(m.loaded.offsets) > 0 {
		m.data, m.offsets = m.loaded.data, m.loaded.next()
	} else {
		m.data, m.offsets = m.merging.next()
	}
	m.Key = nil
	if len(m.offsets) > 0 {
		m.readRecord()
	}
}

// Advance moves past the current record, whose bytes it may overwrite.
func (m *Merger) Advance() {
	if len(m.offsets) <= 1 {
		m.NextBatch()
		return
	}
	m.offsets = m.offsets[1:]
	m.readRecord()
}

func (m *Merger) readRecord() {
	key, value, end := segment.RecordAt(m.data, int(m.offsets[0]))
	m.Key, m.Value = m.data[key:value], m.data[value:end]
}

// Err returns what ended the records early, if anything did.
func (m *Merger) Err() error { return m.merging.err }

// writeFile makes a file of one segment.
func (m *Merger) writeFile(write func(*segment.Writer)) (segment.Segment, error) {
	path := filepath.Join(m.config.Dir, fmt.Sprintf("merge-%d", len(m.files)))
	w, err := segment.Create(path, m.config.Codec)
	if err != nil {
		return segment.Segment{}, err
	}
	m.files[path] = true
	write(w)
	w.EndSegment()
	run, err := w.Close()
	m.traffic.BytesWritten += run.Size
	return run.Segment(0), err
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
	for at := 0; m.fanIn(segments) < len(segments); at++ {
		if at >= len(segments)-1 {
			at = 0
		}
		// Merge no more than it takes to bring the rest within reach.
		n := min(m.fanIn(segments[at:]), len(segments)-m.fanIn(segments)+1)
		merged, err := m.mergeToFile(segments[at : at+n])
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

func (m *Merger) mergeToFile(segments []segment.Segment) (segment.Segment, error) {
	var pass tournament
	defer pass.close()
	if err := pass.open(segments, &m.config); err != nil {
		return segment.Segment{}, err
	}
	merged, err := m.writeFile(func(w *segment.Writer) {
		for data, offsets := pass.next(); len(offsets) > 0 && w.Err() == nil; data, offsets = pass.next() {
			writeRecords(w, data, offsets)
			m.config.Tick()
		}
	})
	m.traffic.Records += pass.records
	m.traffic.BytesRead += pass.bytesRead()
	return merged, errors.Join(pass.err, err)
}

func (m *Merger) remove(path string) {
	if m.files[path] {
		m.files[path] = false
		_ = os.Remove(path) // or else it goes with the attempt's directory
	}
}

// Progress is how many of the records have been given, from 0 to 1.
func (m *Merger) Progress() float64 {
	done := m.merging.bytesRead()
	if len(m.merging.sources) == 0 {
		done = m.total - int64(len(m.loaded.offsets))
	}
	return min(float64(done)/float64(max(m.total, 1)), 1)
}

// Traffic returns what all passes have read and written so far.
func (m *Merger) Traffic() Traffic {
	t := m.traffic
	t.Records += m.merging.records
	t.BytesRead += m.merging.bytesRead()
	return t
}

// Close releases the segments, and removes its files.
func (m *Merger) Close() {
	m.merging.close()
	for path := range m.files {
		m.remove(path)
	}
}
