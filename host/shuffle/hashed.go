package shuffle

import (
	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/sorting"
)

// hashedWriter writes stored records, partitioned by the hash of their keys and otherwise as they come.
type hashedWriter struct {
	parser  emitted.Parser
	spiller spiller
	key     []byte
	head    []byte // of every record
}

// NewHashedWriter returns the writer of one side of a join. It owns config.Memory until it is finished.
func NewHashedWriter(config Config, key abi.Field) Writer {
	w := &hashedWriter{
		parser:  emitted.Parser{Order: order.Order{ByValue: order.IsInferred(key)}, Partitions: config.Partitions},
		spiller: newSpiller(config, config.Memory, (*sorting.Buffer).WriteBare),
		key:     make([]byte, 0, order.Room),
		head:    append(make([]byte, 0, 32), abi.PairByte),
	}
	w.spiller.written.Bytes = make([]int64, config.Partitions)
	return w
}

func (w *hashedWriter) Collect(batch []byte) error {
	written := &w.spiller.written
	for i := 0; i < len(batch); {
		key, record, err := w.parser.Parse(w.key[:0], batch, i)
		if err != nil {
			return err
		}
		partition := order.Partition(key, w.parser.Partitions)
		if err := w.spiller.add(partition, w.head, batch[i:record.End]); err != nil {
			return err
		}
		written.Stats.Records++
		written.Bytes[partition] += int64(len(w.head) + record.End - i)
		w.key, i = key, record.End
	}
	return nil
}

func (w *hashedWriter) EndSplit() error { return nil }

func (w *hashedWriter) Finish() (Written, error) { return w.spiller.finish() }
