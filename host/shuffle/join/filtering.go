package join

import (
	"encoding/binary"

	"wasmr/abi"
	"wasmr/host/shuffle/emitted"
	"wasmr/internal/offheap"
	"wasmr/internal/overcopy"
)

// A filter is on trial for trialRecords. If it passes over 7/8 of them, it is not worth its time: the records that
// start in the next restBytes pass untested, and then it has another trial. After one that it wins, it tests them all.
// Only then does MayMatch rule keys out, so what is kept does not depend on whether a guest asks.
const (
	trialRecords = 1 << 10
	restBytes    = 4 << 20
)

// FilteringWriter drops the records that a Filter rules out, and passes the others on.
type FilteringWriter struct {
	Dropped int64

	filter  *Filter
	next    func(batch []byte) error
	trial   int // records that are left of it; 0 once one has been won
	passed  int // in the trial
	rest    int // bytes that are left of it
	kept    []byte
	layout  emitted.Layout // of a recent record
	intKeys bool           // the layout is set, and its key is an integer
}

// Before returns a writer that filters the records for next.
func (f *Filter) Before(next func(batch []byte) error) *FilteringWriter {
	return &FilteringWriter{filter: f, next: next, trial: trialRecords}
}

// Restart begins a new trial, so that what is kept of the next records does not depend on those before.
func (w *FilteringWriter) Restart() { w.trial, w.passed, w.rest = trialRecords, 0, 0 }

// MayMatch takes integer keys of 8 bytes each, and writes the indexes, of 4 bytes each, of those whose records
// would be kept. The other records count as dropped, and need not be collected. It returns how many it wrote,
// or -1 if it will never rule a key out.
func (w *FilteringWriter) MayMatch(keys, kept []byte) int {
	if w.filter.order.ByValue {
		return -1
	}
	count := len(keys) / 8
	if w.trial > 0 {
		for i := range count {
			binary.LittleEndian.PutUint32(kept[4*i:], uint32(i))
		}
		return count
	}
	passed := w.filter.set.keep(offheap.View[uint32](kept), offheap.View[uint64](keys))
	w.Dropped += int64(count - passed)
	return passed
}

// Collect takes a batch of emitted records.
func (w *FilteringWriter) Collect(batch []byte) (err error) {
	w.kept = w.kept[:0]
	if w.rest >= len(batch) {
		w.rest -= len(batch)
		return w.next(batch)
	}
	for i := 0; i < len(batch) && err == nil; {
		if w.rest > 0 {
			i, err = w.keepNext(batch, i)
		} else {
			i, err = w.keepSome(batch, i)
		}
	}
	if err != nil {
		return err
	}
	return w.next(w.kept)
}

// keepNext keeps one record untested, and returns where it ends.
func (w *FilteringWriter) keepNext(batch []byte, start int) (int, error) {
	end, err := emitted.PairEnd(batch, start, abi.Skip(batch, start))
	if err != nil {
		return 0, err
	}
	w.kept, w.rest = overcopy.Append(w.kept, batch[start:end]), max(w.rest-(end-start), 0)
	return end, nil
}

func (w *FilteringWriter) learn(record []byte) {
	_, keySize := emitted.QuickInt(&[9]byte{record[0]})
	w.intKeys = keySize != 0 && len(record) <= emitted.MaxLayout && !w.filter.order.ByValue
	if w.intKeys {
		w.layout.Learn(record)
	}
}

// keepSome tests the next few records, but none past the end of the trial, and returns where they end.
func (w *FilteringWriter) keepSome(batch []byte, start int) (int, error) {
	var numbers [batchSize]uint64
	var bounds [batchSize + 1]int // record i is batch[bounds[i]:bounds[i+1]]
	var indexes [batchSize]uint32
	bounds[0] = start
	n, most := 0, batchSize
	if w.trial > 0 {
		most = min(most, w.trial)
	}
	for i := start; n < most && i < len(batch); n++ {
		if w.intKeys && w.layout.Matches(batch[i:]) {
			key, _ := emitted.QuickInt((*[9]byte)(batch[i:]))
			i += w.layout.Size
			numbers[n], bounds[n+1] = uint64(key), i
			continue
		}
		number, value, err := w.filter.number(batch, i)
		if err != nil {
			return 0, err
		}
		end, err := emitted.PairEnd(batch, i, value)
		if err != nil {
			return 0, err
		}
		if n == 0 {
			w.learn(batch[i:end])
		}
		numbers[n], bounds[n+1], i = number, end, end
	}
	passed := w.filter.set.keep(indexes[:], numbers[:n])
	for _, i := range indexes[:passed] {
		w.kept = overcopy.Append(w.kept, batch[bounds[i]:bounds[i+1]])
	}
	w.Dropped += int64(n - passed)
	if w.trial > 0 {
		w.trial, w.passed = w.trial-n, w.passed+passed
		if w.trial == 0 && w.passed > trialRecords*7/8 {
			w.trial, w.passed, w.rest = trialRecords, 0, restBytes
		}
	}
	return bounds[n], nil
}
