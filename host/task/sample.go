package task

import (
	"bytes"
	"io"
	"slices"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle"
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
func (a *attempt) sample() error {
	keys := &sampler{order: order.Of(a.stage.Shuffle), stride: 1}
	for source := range a.stage.Sources {
		heads := a.heads(source)
		if len(heads.splits) == 0 {
			continue
		}
		var err error
		if supply := (&supply{feed: heads}); a.stage.Sources[source].Identity {
			err = supply.drain(a.identity(heads.splits[0], keys.collect))
		} else {
			g := a.newGuest(abi.StepMap, source, heads.splits[0].Index)
			g.supply, g.emit, g.onBad = supply, keys.collect, func(string) bool { return true }
			place := a.enter(source, Withheld{})
			if err = g.run(); err != nil && FailureOf(err).Cause == Timeout {
				FailureOf(err).Case = a.Locate(a.spec, place, g.cursor.Value())
			}
		}
		heads.close()
		if err != nil && !FailureOf(err).Cause.Permanent() {
			return err
		}
	}
	a.result.Boundaries = keys.boundaries(a.spec.Reducers)
	clear(a.result.Counters)
	return nil
}

func (a *attempt) heads(source int) *headsFeed {
	splits := a.spec.Splits
	share := max(sampleBytes, bytesPerReducer*a.spec.Reducers) / max(len(splits), 1)
	return &headsFeed{attempt: a, share: share, splits: slices.DeleteFunc(slices.Clone(splits), func(s Split) bool { return s.Source != source })}
}

// headsFeed yields the first bytes of several splits as one, to spare starting an instance for each.
type headsFeed struct {
	attempt *attempt
	splits  []Split
	share   int
	current splitFeed
	left    int
}

func (f *headsFeed) Fill(buf []byte) (n, records int, err error) {
	for {
		if f.current == nil || f.left <= 0 {
			if f.close(); len(f.splits) == 0 {
				return 0, 0, io.EOF
			}
			f.current, f.left, f.splits = f.attempt.openSplit(f.splits[0]), f.share, f.splits[1:]
		}
		if n, records, err = f.current.Fill(buf); err != io.EOF {
			break
		}
		f.left = 0
	}
	if n > f.left {
		// Taking the same records whatever the guest's buffer keeps the plan the same on any machine.
		for n, records = 0, 0; n < f.left; records++ {
			n = abi.Skip(buf, n)
		}
	}
	f.left -= n
	return n, records, err
}

func (f *headsFeed) Position(i int) (string, int64) {
	return (&supply{feed: f.current}).positionOf(i)
}

func (f *headsFeed) close() {
	if f.current != nil {
		_ = f.current.Close()
		f.current = nil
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
		if s.key, group, i, err = s.order.Append(s.key[:0], batch, i); err != nil {
			return &shuffle.DataError{Err: err}
		}
		if i = abi.Skip(batch, i); i == abi.Invalid {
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
