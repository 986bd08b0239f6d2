package task

import (
	"bytes"
	"io"
	"slices"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle"
	"wasmr/host/task/feed"
)

const (
	sampleBytes     = 2 << 20 // of input, shared between the splits
	bytesPerReducer = 8 << 10 // if that makes more
	maxSampleMemory = 8 << 20
	// Any bytes serve as a boundary, so a long key is cut short.
	maxBoundary = 1 << 10
)

// sample maps the start of each split, and picks boundaries among the groups that come out.
// It ignores a plugin's errors and panics: the maps will meet them too, and can name the record.
func (p *pass) sample() error {
	keys := &sampler{order: order.Of(p.stage.Shuffle), stride: 1}
	for source := range p.stage.Sources {
		err := p.sampleSource(source, keys.collect)
		if err != nil && !FailureOf(err).Cause.Permanent() {
			return err
		}
	}
	p.result.Boundaries = keys.boundaries(p.spec.Reducers)
	clear(p.result.Counters)
	return nil
}

func (p *pass) sampleSource(source int, emit sink) error {
	heads := p.heads(source)
	defer heads.close()
	if len(heads.splits) == 0 {
		return nil
	}
	first, in := heads.splits[0], &feed.Input{Source: heads}
	if p.stage.Sources[source].Identity {
		return in.Drain(identity(p.holdsPairs(first), emit))
	}
	g := p.newMapper(source, first.Index, first.Seed)
	g.input, g.emit, g.onBad = in, emit, func(string) bool { return true }
	place := p.announce(source, feed.SkipSet{})
	err := g.run()
	if err != nil && FailureOf(err).Cause == Timeout {
		heads.close()
		FailureOf(err).Case = p.runner.Locate(p.spec, place, g.cursor.Value())
	}
	return err
}

func (p *pass) heads(source int) *splitHeads {
	share := max(sampleBytes, bytesPerReducer*p.spec.Reducers) / max(len(p.spec.Splits), 1)
	splits := slices.DeleteFunc(slices.Clone(p.spec.Splits), func(s Split) bool { return s.Source != source })
	return &splitHeads{pass: p, share: share, splits: splits}
}

// splitHeads yields the first bytes of several splits as one source, to spare starting an instance for each.
type splitHeads struct {
	pass    *pass
	splits  []Split // that are still to come
	share   int     // bytes from each
	current source
	left    int // of its share
}

func (h *splitHeads) Fill(buf []byte) (n, records int, err error) {
	for {
		if h.current == nil || h.left <= 0 {
			if err := h.openNext(); err != nil {
				return 0, 0, err
			}
		}
		n, records, err = h.current.Fill(buf)
		if err != io.EOF {
			break
		}
		h.left = 0
	}
	if n > h.left {
		// Taking the same records whatever the guest's buffer keeps the plan the same on any machine.
		for n, records = 0, 0; n < h.left; records++ {
			n = abi.Skip(buf, n)
		}
	}
	h.left -= n
	return n, records, err
}

func (h *splitHeads) openNext() (err error) {
	h.close()
	if len(h.splits) == 0 {
		return io.EOF
	}
	h.current, err = h.pass.openSplit(h.splits[0])
	h.left, h.splits = h.share, h.splits[1:]
	return err
}

func (h *splitHeads) Position(i int) (string, int64) { return feed.PositionIn(h.current, i) }

func (h *splitHeads) close() {
	if h.current != nil {
		h.current.close()
		h.current = nil
	}
}

// sampler keeps every stride-th group, and doubles the stride to stay within its memory.
type sampler struct {
	order        order.Order
	groups       [][]byte
	key          []byte
	size         int
	seen, stride int
}

func (s *sampler) collect(batch []byte) (err error) {
	for i := 0; i < len(batch); s.seen++ {
		var group int
		s.key, group, i, err = s.order.Append(s.key[:0], batch, i)
		if err != nil {
			return &shuffle.DataError{Err: err}
		}
		i = abi.Skip(batch, i)
		if i == abi.Invalid {
			return &shuffle.DataError{Err: abi.ErrMalformed}
		}
		if s.seen%s.stride == 0 {
			s.keep(bytes.Clone(s.key[:min(group, maxBoundary)]))
		}
		if s.size > maxSampleMemory {
			all := s.groups
			s.groups, s.size, s.stride = nil, 0, 2*s.stride
			for j := 0; j < len(all); j += 2 {
				s.keep(all[j])
			}
		}
	}
	return nil
}

func (s *sampler) keep(group []byte) {
	const sliceHeader = 24
	s.groups, s.size = append(s.groups, group), s.size+len(group)+sliceHeader
}

// boundaries shares the sample evenly. A hot group fills one partition, and the rest are shared again.
func (s *sampler) boundaries(partitions int) (all [][]byte) {
	slices.SortFunc(s.groups, bytes.Compare)
	for rest := s.groups; partitions > 1; partitions-- {
		at := max(len(rest)/partitions, 1)
		for at < len(rest) && bytes.Equal(rest[at], rest[at-1]) {
			at++
		}
		if at >= len(rest) {
			break
		}
		all, rest = append(all, rest[at]), rest[at:]
	}
	return all
}
