package task

import (
	"wasmr/abi"
	"wasmr/host/format/infer"
	"wasmr/host/shuffle"
)

// Shapes is what tasks have seen of the types that a stage does not declare.
type Shapes struct {
	ShuffleKey infer.Shape // the keys that its mappers emitted
	Key, Value infer.Shape // its records
}

// Merge adds what another task has seen, which may be nil. The order does not matter.
func (s *Shapes) Merge(other *Shapes) {
	if other != nil {
		s.ShuffleKey.Merge(&other.ShuffleKey)
		s.Key.Merge(&other.Key)
		s.Value.Merge(&other.Value)
	}
}

func (p *pass) shapes() *Shapes {
	if p.result.Shapes == nil {
		p.result.Shapes = &Shapes{}
	}
	return p.result.Shapes
}

// observingKeys observes the keys of a mapper's batches, if the shuffle's are inferred.
func (p *pass) observingKeys(emit sink) sink {
	if !infer.In(&p.stage.Shuffle.Key) {
		return emit
	}
	keys := &p.shapes().ShuffleKey
	partitioned := p.stage.Shuffle.Partitioner == abi.PartitionGuest
	return observing(emit, func(batch []byte, i int) int {
		if partitioned {
			i = abi.Skip(batch, i)
		}
		return abi.Skip(batch, keys.Observe(batch, i))
	})
}

// observingRecords observes a stage's records, if the Spec asks for that.
func (p *pass) observingRecords(emit sink) sink {
	if !p.spec.Observe {
		return emit
	}
	shapes := p.shapes()
	return observing(emit, func(batch []byte, i int) int {
		return shapes.Value.Observe(batch, shapes.Key.Observe(batch, i))
	})
}

// observing calls observe for each record that emit has taken. It returns the record's end.
func observing(emit sink, observe func(batch []byte, i int) int) sink {
	return func(batch []byte) error {
		if err := emit(batch); err != nil {
			return err
		}
		for i := 0; i < len(batch); {
			i = observe(batch, i)
			if i == abi.Invalid { // emit has checked all but the depth
				return &shuffle.DataError{Err: abi.ErrTooDeep}
			}
		}
		return nil
	}
}

// keyRestorer returns shuffle.Config.RestoreKey for a reduce.
func keyRestorer(shapes *Shapes) func(dst, key []byte) []byte {
	if shapes == nil || !shapes.ShuffleKey.Restores() {
		return nil
	}
	return func(dst, key []byte) []byte {
		dst, _ = shapes.ShuffleKey.Restore(dst, key, 0)
		return dst
	}
}
