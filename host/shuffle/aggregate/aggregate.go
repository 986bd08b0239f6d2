// Package aggregate combines a mapper's records by key in a hash table, so that only what is left
// needs sorting. The table holds either the states of the host's folds, or values for a guest's combiner.
package aggregate

import (
	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
)

// Output takes the records that leave the table. The partition is the guest's choice, if it makes one.
type Output interface {
	AddCombined(partition int, key, value []byte) error
	// AddUncombined takes a record that never was in the table.
	AddUncombined(partition int, key, value []byte) error
}

// values is what a table keeps for its keys.
type values interface {
	// add gives a slot a probe's value. A new slot has no value yet. It reports false, and changes
	// nothing, if the table is full.
	add(s *slot, isNew bool, p *probe, batch []byte) (bool, error)
	// overBudget reports whether the values take too much memory outside the table.
	overBudget() bool
	// drain passes everything to Aggregator.emit.
	drain() error
}

// Aggregator combines records until their keys prove not to repeat. Then it gives up, since the table
// costs more than it saves: when the table is full and over 3/4 of its records had new keys, or sooner,
// at trialKeys keys, if over 7/8 had.
type Aggregator struct {
	// Input and Output count the records that went into the table and came out of it.
	Input, Output int64

	prober  prober
	table   *table
	values  values
	out     Output
	taken   int   // records, in all
	records int64 // taken since the table was last emptied
	gaveUp  bool
	key     []byte
	sink    uint64 // keeps loads that only warm the cache
}

const trialKeys = 1 << 20

func newAggregator(parser emitted.Parser, memory []byte, out Output) *Aggregator {
	a := &Aggregator{table: newTable(memory), out: out, key: make([]byte, 0, order.Room)}
	a.prober.parser = parser
	a.prober.plainKeys = !parser.Guest && !parser.Order.Reversed(0)
	a.prober.keys = make([]byte, 0, 4<<10) // room to spare lets short keys be copied by the word
	return a
}

// Add takes a mapper's batch, and returns how many records it took and where they end. It takes all
// unless it has given up.
func (a *Aggregator) Add(batch []byte) (records, end int, err error) {
	short, before := &a.prober.short, a.taken
	for end < len(batch) && !a.gaveUp {
		var probes []probe
		probes, end, err = a.prober.read(a.table, batch, end)
		if err == nil {
			err = a.apply(probes, batch)
		}
		if err != nil {
			return 0, 0, err
		}
	}
	err = a.apply(short.flush(a.prober.probes[:0]), batch)
	return a.taken - before, end, err
}

func (a *Aggregator) apply(probes []probe, batch []byte) error {
	summed := a.prober.short.summed
	a.prober.short.summed = 0
	a.taken += summed + len(probes)
	a.records += int64(summed)
	a.sink = a.table.touch(probes)
	for i := 0; i < len(probes); i++ {
		if !probes[i].isIndirect() && !a.gaveUp {
			added := a.table.addInts(probes[i:])
			a.records += int64(added)
			i += added
			if i == len(probes) {
				break
			}
		}
		if err := a.applyOne(&probes[i], batch); err != nil {
			return err
		}
	}
	if _, exact := a.values.(*folds); exact { // when a combiner runs must not depend on where batches end
		a.table.thin(a.records)
	}
	keys := int64(a.table.keys)
	if a.values.overBudget() || keys >= trialKeys && keys > a.records*7/8 {
		return a.makeRoom()
	}
	return nil
}

func (a *Aggregator) applyOne(p *probe, batch []byte) error {
	for tries := 0; tries < 2 && !a.gaveUp; tries++ {
		stored, err := a.store(p, batch)
		if stored || err != nil {
			a.records++
			return err
		}
		if err := a.makeRoom(); err != nil {
			return err
		}
	}
	// The table has been given up, or the record is too large for an empty one.
	a.key = p.appendKey(a.key[:0])
	key, partition := a.prober.splitKey(a.key)
	if p.isIndirect() {
		return a.out.AddUncombined(partition, key, p.value(batch))
	}
	return a.out.AddCombined(partition, key, abi.AppendInt(nil, p.n))
}

// store reports false, and changes no slot, if the table is full.
func (a *Aggregator) store(p *probe, batch []byte) (bool, error) {
	s := a.table.find(p)
	if !s.isEmpty() {
		if !s.isIndirect() && !p.isIndirect() && s.addInt(p.n) {
			return true, nil
		}
		return a.values.add(s, false, p, batch)
	}
	s, key := a.table.prepare(p, s)
	if s == nil {
		return false, nil
	}
	*s = key
	stored, err := a.values.add(s, true, p, batch)
	if stored {
		a.table.keys++
	} else {
		*s = slot{}
	}
	return stored, err
}

func (a *Aggregator) makeRoom() error {
	a.gaveUp = int64(a.table.keys) > a.records*3/4
	if err := a.Drain(); err != nil {
		return err
	}
	a.table.reset()
	return nil
}

// Drain passes on all that the table holds. The aggregator is of no use afterwards.
func (a *Aggregator) Drain() error {
	a.Input += a.records
	a.records = 0
	if a.table.keys == 0 {
		return nil
	}
	return a.values.drain()
}

// emit passes on a combined value under a slot's key.
func (a *Aggregator) emit(s *slot, value []byte) error {
	a.Output++
	key, partition := a.keyOf(s)
	return a.out.AddCombined(partition, key, value)
}

// keyOf returns a slot's sort key, which is valid until the next call, and the guest's partition.
func (a *Aggregator) keyOf(s *slot) (key []byte, partition int) {
	a.key = a.table.appendKey(a.key[:0], s)
	return a.prober.splitKey(a.key)
}
