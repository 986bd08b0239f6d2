package shuffle

import (
	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/shuffle/aggregate"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/fold"
	"wasmr/host/shuffle/segment"
	"wasmr/host/shuffle/sorting"
)

// sortedWriter is the map side of a sorted exchange. Records go through an aggregator, if the stage
// combines, and then into runs, which are sorted unless the readers will do that. With folds, the values in those runs are partials.
type sortedWriter struct {
	config      Config
	parser      emitted.Parser
	partitioner partitioner
	spiller     spiller
	staged      staged

	aggregator *aggregate.Aggregator // nil if the stage does not combine, or between splits
	// splitTable is the memory of the aggregator that each split gets, if they do not share one.
	splitTable []byte

	lone    *fold.Single // makes a partial of one value; nil if a value is its own partial
	partial []byte
}

// splitTableSize is what a worker with the least memory can spare. How a combiner's input is cut then
// does not depend on the memory.
const splitTableSize = 6 << 20

// CombinerMemory is the least Config.Memory in which a guest's combiner gets the same input as in any more.
const CombinerMemory = 7 << 20

// NewSortedWriter returns a writer that owns config.Memory until it is finished.
func NewSortedWriter(config Config) Writer {
	s := config.Shuffle
	if s.Top != nil {
		return newTopWriter(config)
	}
	w := &sortedWriter{config: config, parser: newParser(config), partitioner: newPartitioner(config)}
	if len(s.Fold) > 0 && !config.Partial && !fold.New(s).ValueIsPartial() {
		w.lone = fold.NewSingle(s)
	}
	memory := config.Memory
	buffer := len(memory) / 3 &^ 4095
	switch {
	case config.NoCombine || len(s.Fold) == 0 && !s.Combiner:
		buffer = len(memory)
	case len(s.Fold) > 0:
		w.aggregator = aggregate.NewFolding(w.parser, fold.New(s), config.Partial, memory[buffer:], w)
	case mayHoldFloats(&s.Value):
		// Adding floats is not associative, so the answer depends on which values a combiner gets together.
		size := min(splitTableSize, len(memory)*7/8)
		buffer = (len(memory) - size) &^ 4095
		w.splitTable = memory[buffer:][:size]
	default:
		w.aggregator = aggregate.NewCombining(w.parser, config.Combiner, memory[buffer:], w)
	}
	w.spiller = newSortingSpiller(config, memory[:buffer])
	return w
}

func mayHoldFloats(f *abi.Field) bool {
	return logical.Contains(f, func(t abi.Type) bool { return t == abi.TypeFloat || t == abi.TypeRow || logical.IsOpen(t) })
}

func (w *sortedWriter) Collect(batch []byte) error {
	if w.splitTable != nil && w.aggregator == nil {
		w.aggregator = aggregate.NewCombining(w.parser, w.config.Combiner, w.splitTable, w)
	}
	if w.aggregator != nil {
		records, end, err := w.aggregator.Add(batch)
		if err != nil {
			return err
		}
		w.spiller.written.Stats.Records += int64(records)
		batch = batch[end:]
	}
	for i := 0; i < len(batch); {
		places, next, err := w.staged.read(&w.parser, batch, i)
		if err == nil {
			err = w.addStaged(places)
		}
		if err != nil {
			return err
		}
		w.spiller.written.Stats.Records += int64(len(places))
		i = next
	}
	return nil
}

func (w *sortedWriter) addStaged(places []sorting.Place) error {
	data, at, add := w.staged.data, 0, w.AddUncombined
	if w.lone == nil {
		w.partitioner.partitionAll(&w.staged, places)
		add = w.spiller.add
	}
	for len(places) > 0 {
		if w.lone == nil {
			places, at = w.spiller.buffer.AddAll(data, at, places)
		}
		if len(places) == 0 {
			break
		}
		key, value, end := segment.RecordAt(data, at)
		if err := add(int(places[0].Partition), data[key:value], data[value:end]); err != nil {
			return err
		}
		places, at = places[1:], end
	}
	return nil
}

// AddCombined is part of aggregate.Output.
func (w *sortedWriter) AddCombined(chosen int, key, value []byte) error {
	return w.spiller.add(w.partitioner.partitionOf(w.parser.Order.GroupOf(key), chosen), key, value)
}

// AddUncombined is part of aggregate.Output.
func (w *sortedWriter) AddUncombined(chosen int, key, value []byte) error {
	if w.lone == nil {
		return w.AddCombined(chosen, key, value)
	}
	state := w.lone.Begin()
	if err := w.lone.Add(state, value); err != nil {
		return emitted.ErrorAt(key, err)
	}
	w.partial = w.lone.AppendPartial(w.partial[:0], state)
	return w.AddCombined(chosen, key, w.partial)
}

func (w *sortedWriter) EndSplit() error {
	if w.splitTable == nil {
		return nil
	}
	return w.drainAggregator()
}

func (w *sortedWriter) drainAggregator() error {
	a := w.aggregator
	if a == nil {
		return nil
	}
	w.aggregator = nil
	err := a.Drain()
	w.spiller.written.Stats.CombineInput += a.Input
	w.spiller.written.Stats.CombineOutput += a.Output
	return err
}

func (w *sortedWriter) Finish() (Written, error) {
	if err := w.drainAggregator(); err != nil {
		return w.spiller.written, err
	}
	return w.spiller.finish()
}
