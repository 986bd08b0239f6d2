package shuffle

import (
	"bytes"

	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/fold"
	"wasmr/host/shuffle/segment"
	"wasmr/host/shuffle/sorting"
	"wasmr/internal/overcopy"
)

// folding merges the partials of each key.
type folding struct {
	folder     *fold.Single
	partial    bool // give partials, and not results
	key, value []byte
}

// appendNext moves the merger past all records of its present key, and appends the one that they fold into.
func (f *folding) appendNext(dst []byte, m *sorting.Merger) (_ []byte, records int64, err error) {
	f.key = overcopy.Append(f.key[:0], m.Key)
	state := f.folder.Begin()
	for ; err == nil && bytes.Equal(m.Key, f.key); m.Advance() {
		err = f.folder.Merge(state, m.Value)
		records++
	}
	switch {
	case m.Err() != nil: // a sum of only some of the records might seem to overflow
		return dst, 0, m.Err()
	case err != nil:
	case f.partial:
		f.value = f.folder.AppendPartial(f.value[:0], state)
	default:
		f.value, err = f.folder.AppendResult(f.value[:0], state)
	}
	if err != nil {
		return dst, 0, emitted.ErrorAt(f.key, err)
	}
	return segment.AppendRecord(dst, f.key, f.value), records, nil
}
