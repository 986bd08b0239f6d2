package join

import (
	"io"
	"slices"

	"wasmr/abi"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/segment"
)

// Cache keeps the table of the last build side, so that a worker builds a broadcast side only once. The
// table lies in the memory that its reader was given, so Forget must be called before that has another use.
type Cache struct {
	table   *table
	build   []shuffle.Segment
	byValue bool
}

// Forget empties the cache.
func (c *Cache) Forget() { *c = Cache{} }

// Open returns a reader of map batches that hold [key, left, right, sides]. It owns config.Memory
// until it is closed.
func Open(config shuffle.Config, j *abi.Join, sides Sides, cache *Cache) (shuffle.Reader, error) {
	m := matcher{rules: rulesOf(j.Kind, sides), finder: newFinder(orderOf(j.Key)), tick: config.Tick}
	r := &reader{matcher: m, total: segment.TotalLength(sides.Probe)}
	r.matcher.blocks = segment.NewSequence(sides.Probe)
	// A remainder leaves marks in its table.
	reusable := !m.rules.hasRemainder()
	if reusable && cache.table != nil && cache.byValue == m.finder.order.ByValue && slices.Equal(cache.build, sides.Build) {
		r.matcher.table = cache.table
		return r, nil
	}
	cache.Forget()
	l := &loader{blocks: segment.NewSequence(sides.Build), order: m.finder.order, keepKeys: m.rules.hasRemainder(), tick: config.Tick, key: make([]byte, 0, 256)}
	defer l.blocks.Close()
	t, err := l.load(config.Memory)
	if err != nil {
		return nil, err
	}
	if !l.done {
		m.table = t
		return openSpilled(config, m, l, sides.Probe)
	}
	if reusable {
		*cache = Cache{table: t, build: sides.Build, byValue: m.finder.order.ByValue}
	}
	r.matcher.table, r.buildBytes = t, l.blocks.BytesRead()
	return r, nil
}

// reader is a join whose build side fits in memory.
type reader struct {
	matcher    matcher
	held       bool // the matcher's record has not gone out yet
	total      int64
	buildBytes int64
}

func (r *reader) Fill(buf []byte) (n, records int, err error) {
	m, out := &r.matcher, buf[:0:len(buf)]
	for {
		if !r.held {
			var pairs int
			out, pairs = m.appendPairs(out)
			records += pairs
			if pairs > 0 && m.next == len(m.probes) {
				if err = m.findMore(); err != nil {
					break
				}
				continue
			}
			err = m.advance()
			if err != nil {
				break
			}
		}
		r.held = m.match.size() > cap(out)-len(out)
		if r.held {
			break
		}
		out = m.match.append(out, m.rules.buildIsLeft)
		records++
	}
	// What was copied past the last record may be left over from another job, and buf is a guest's.
	clear(buf[len(out):min(len(out)+segment.Slack, len(buf))])
	switch {
	case err != nil && (err != io.EOF || records == 0):
		return 0, 0, err
	case records == 0:
		return 0, 0, &abi.TooSmallError{Need: m.match.size()}
	}
	return len(out), records, nil
}

func (r *reader) Progress() float64 {
	return min(float64(r.matcher.blocks.BytesRead())/float64(max(r.total, 1)), 1)
}

func (r *reader) Stats() shuffle.Stats {
	return shuffle.Stats{BytesRead: r.buildBytes + r.matcher.blocks.BytesRead()}
}

func (r *reader) Close() { r.matcher.blocks.Close() }
