package shuffle

import (
	"slices"

	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/segment"
	"wasmr/host/shuffle/sorting"
	"wasmr/internal/overcopy"
)

// staged holds some emitted records as keyed records. Making them all before any is read lets the
// processor finish its small stores, which a wider load would have to wait for.
type staged struct {
	data   []byte // with slack
	places [stagedRecords]sorting.Place
	groups [stagedRecords]span
	wide   []byte
}

// span is a stretch of staged.data.
type span struct{ start, size uint32 }

const (
	stagedRecords = 128
	stagedBytes   = 8 << 10 // and one more record
)

// read parses at least one record from batch[i] on, and returns their places and the position after them.
// The places have the guest's partitions.
func (s *staged) read(parser *emitted.Parser, batch []byte, i int) (_ []sorting.Place, next int, err error) {
	data, n := slices.Grow(s.data[:0], 2*stagedBytes), 0
	for mayBeFlat := !parser.Guest; n < stagedRecords && i < len(batch) && len(data) < stagedBytes; n++ {
		if mayBeFlat {
			before := n
			data, n, i = s.readFlat(&parser.Order, data, n, batch, i)
			mayBeFlat = n > before || n == 0
			if n == stagedRecords || len(data) >= stagedBytes {
				break
			}
		}
		start, key := len(data), len(data)+segment.ShortRecordHead
		var record emitted.Record
		data, record, err = parser.Parse(data[:key], batch, i)
		if err != nil {
			return nil, 0, err
		}
		value, keySize := batch[record.Value:record.End], len(data)-key
		if segment.SetShortHead(data[start:], keySize, len(value)) {
			data = overcopy.Append(data, value)
		} else {
			s.wide = append(s.wide[:0], data[key:]...)
			data, key = segment.AppendRecord(data[:start], s.wide, value), start+segment.MaxRecordHead
		}
		s.places[n] = sorting.Place{End: uint32(len(data)), Partition: uint32(record.Partition)}
		s.groups[n] = span{uint32(key), uint32(record.Group)}
		i = record.End
	}
	s.data = slices.Grow(data, segment.Slack)
	return s.places[:n], i, nil
}
