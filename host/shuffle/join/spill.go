package join

import (
	"cmp"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"

	"wasmr/abi"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/segment"
	"wasmr/host/shuffle/sorting"
)

// spilledReader is a join whose build side does not fit in memory. The side is cut into tables that do.
// The whole probe side passes over each, and what that gives is written as a segment, keyed by the number of
// the probe record. A stable merge of those segments has the order that one table would give.
//
// This works however the keys are spread, even if one key has all the records. It reads the probe side
// once for each table, so a plan keeps build sides small by partitioning them.
type spilledReader struct {
	merger *sorting.Merger
	dir    string
	stats  shuffle.Stats
}

// openSpilled takes a matcher that has the first table and has not started.
func openSpilled(config shuffle.Config, first matcher, l *loader, probe []shuffle.Segment) (shuffle.Reader, error) {
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(config.Dir, "join-")
	if err != nil {
		return nil, err
	}
	r := &spilledReader{dir: dir}
	segments, err := r.writeAll(config, first, l, probe)
	if err == nil {
		r.merger, err = sorting.Merge(segments, sorting.MergeConfig{Memory: config.Memory, Dir: dir, Codec: config.Codec, Tick: config.Tick})
	}
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	return r, nil
}

func (r *spilledReader) writeAll(config shuffle.Config, first matcher, l *loader, probe []shuffle.Segment) (segments []shuffle.Segment, err error) {
	w, err := segment.Create(filepath.Join(r.dir, "matches"), config.Codec)
	if err != nil {
		return nil, err
	}
	first.history = &history{}
	for err == nil {
		m := first
		m.blocks = segment.NewSequence(probe)
		m.history.last = l.done
		err = r.write(w, &m)
		if err != nil || l.done {
			break
		}
		first.table, err = l.load(config.Memory)
	}
	run, closeErr := w.Close()
	for i := range run.Segments {
		segments = append(segments, run.Segment(i))
	}
	r.stats.BytesRead += l.blocks.BytesRead()
	r.stats.BytesWritten += run.Size
	return segments, cmp.Or(err, closeErr)
}

// write writes all of a matcher's records as one segment.
func (r *spilledReader) write(w *segment.Writer, m *matcher) error {
	defer m.blocks.Close()
	var number, record []byte
	for w.Err() == nil {
		err := m.advance()
		if err == io.EOF {
			break
		}
		if err != nil {
			return err
		}
		number = binary.BigEndian.AppendUint64(number[:0], m.match.number)
		record = m.match.append(record[:0], m.rules.buildIsLeft)
		w.Commit(segment.AppendRecord(w.Pending(), number, record))
		r.stats.Spilled++
	}
	w.EndSegment()
	r.stats.BytesRead += m.blocks.BytesRead()
	return w.Err()
}

func (r *spilledReader) Fill(buf []byte) (n, records int, err error) {
	m := r.merger
	for ; m.Key != nil && len(m.Value) <= len(buf)-n; m.Advance() {
		n += copy(buf[n:], m.Value)
		records++
	}
	switch {
	case m.Err() != nil:
		return 0, 0, m.Err()
	case records > 0:
		return n, records, nil
	case m.Key == nil:
		return 0, 0, io.EOF
	}
	return 0, 0, &abi.TooSmallError{Need: len(m.Value)}
}

func (r *spilledReader) Progress() float64 { return r.merger.Progress() }

func (r *spilledReader) Stats() shuffle.Stats {
	stats, traffic := r.stats, r.merger.Traffic()
	stats.Spilled += traffic.Records
	stats.BytesRead += traffic.BytesRead
	stats.BytesWritten += traffic.BytesWritten
	return stats
}

func (r *spilledReader) Close() {
	r.merger.Close()
	_ = os.RemoveAll(r.dir) // or else it goes with the attempt's directory
}
