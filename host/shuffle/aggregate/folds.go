package aggregate

import (
	"wasmr/abi"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/fold"
	"wasmr/internal/offheap"
)

// folds keeps a state for each key. A lone sum or count stays in its slot for as long as an int64 holds it.
type folds struct {
	aggregator *Aggregator
	table      *table
	folder     *fold.Folder
	partials   bool   // the records hold partials, and not values
	stateSize  int    // in bytes
	longValues []byte // the folder's share of the memory
	heapBudget int
	scratch    []byte
}

// NewFolding returns an aggregator that runs a stage's folds, and whose combined values are partials.
func NewFolding(parser emitted.Parser, folder *fold.Folder, partials bool, memory []byte, out Output) *Aggregator {
	f := &folds{folder: folder, partials: partials, stateSize: folder.Cells() * fold.CellSize, heapBudget: len(memory) / 4}
	inlining := inlineNone
	switch {
	case folder.IsSum(), folder.IsCount() && partials:
		inlining = inlineInts
	case folder.IsCount():
		inlining = inlineOnes
	default:
		size := len(memory) * 3 / 4 &^ 7
		memory, f.longValues = memory[:size], memory[size:]
	}
	folder.Reset(f.longValues)
	a := newAggregator(parser, memory, out)
	a.prober.inlining, a.values = inlining, f
	f.aggregator, f.table = a, a.table
	return a
}

func (f *folds) stateOf(s *slot) []fold.Cell {
	return offheap.View[fold.Cell](f.table.memory[s.value:][:f.stateSize])
}

func (f *folds) add(s *slot, isNew bool, p *probe, batch []byte) (bool, error) {
	if isNew && !p.isIndirect() {
		s.value = p.n
		return true, nil
	}
	if !s.isIndirect() && !f.giveState(s, isNew) {
		return false, nil
	}
	var err error
	switch state := f.stateOf(s); {
	case !p.isIndirect():
		err = f.mergeInt(state, p.n)
	case f.partials:
		err = f.folder.Merge(state, p.value(batch))
	default:
		err = f.folder.Add(state, p.value(batch))
	}
	if err != nil {
		key, _ := f.aggregator.keyOf(s)
		return false, emitted.ErrorAt(key, err)
	}
	return true, nil
}

// giveState makes a slot indirect. It reports false if the table is full.
func (f *folds) giveState(s *slot, isNew bool) bool {
	at := f.table.alloc(f.stateSize, 8)
	if at < 0 {
		return false
	}
	inline := s.value
	s.value = int64(at)
	s.meta |= indirect
	clear(f.stateOf(s))
	if !isNew {
		_ = f.mergeInt(f.stateOf(s), inline) // an integer is always a sum's or a count's partial
	}
	return true
}

func (f *folds) mergeInt(state []fold.Cell, n int64) error {
	f.scratch = abi.AppendInt(f.scratch[:0], n)
	return f.folder.Merge(state, f.scratch)
}

func (f *folds) overBudget() bool { return f.folder.HeapBytes() > f.heapBudget }

func (f *folds) drain() error {
	for i := range f.table.slots {
		s := &f.table.slots[i]
		switch {
		case s.isEmpty():
			continue
		case s.isIndirect():
			f.scratch = f.folder.AppendPartial(f.scratch[:0], f.stateOf(s))
		default:
			f.scratch = abi.AppendInt(f.scratch[:0], s.value)
		}
		if err := f.aggregator.emit(s, f.scratch); err != nil {
			return err
		}
	}
	f.folder.Reset(f.longValues)
	return nil
}
