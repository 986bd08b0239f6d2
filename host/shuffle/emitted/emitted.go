// Package emitted reads the records that a guest emits, which may be any bytes at all.
package emitted

import (
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/abi/order"
)

// ErrTooLarge is the error for an emitted record past the limit.
var ErrTooLarge = fmt.Errorf("an emitted record is over the fixed limit of %d MiB", abi.MaxRecord>>20)

// Error says that what a plugin emitted cannot be shuffled.
type Error struct {
	Key []byte // in MessagePack; nil if the batch is malformed
	Err error
}

func (e *Error) Error() string { return e.Err.Error() }

// ErrorAt returns the Error for a sort key.
func ErrorAt(sortKey []byte, err error) error { return &Error{order.Decode(nil, sortKey), err} }

// Parser reads a mapper's records.
type Parser struct {
	Order      order.Order
	Partitions int
	Guest      bool // each record starts with the partition that the guest chose
}

// Record is what a parser finds out about a record, besides its sort key.
type Record struct {
	Partition  int // the guest's choice, if it makes one
	Group      int // bytes of the sort key that name its group
	Value, End int // positions in the batch
}

// Parse appends to dst the sort key of the record at batch[start].
func (p *Parser) Parse(dst, batch []byte, start int) ([]byte, Record, error) {
	key := start
	var chosen int64
	if p.Guest {
		chosen, key = abi.ReadInt(batch, start)
	}
	dst, group, value, err := p.Order.Append(dst, batch, key)
	if err != nil {
		return dst, Record{}, &Error{Err: err}
	}
	end := abi.Skip(batch, value)
	switch {
	case end == abi.Invalid:
		err = &Error{Err: abi.ErrMalformed}
	case end-key > abi.MaxRecord:
		err = &Error{slices.Clone(batch[key:value]), ErrTooLarge}
	case uint64(chosen) >= uint64(p.Partitions):
		err = &Error{slices.Clone(batch[key:value]), fmt.Errorf(
			"the partitioner answered %d, which is out of range: the stage has partitions 0 to %d (see --reducers)", chosen, p.Partitions-1)}
	}
	return dst, Record{Partition: int(chosen), Group: group, Value: value, End: end}, err
}

// PairEnd returns where the record ends whose value starts at batch[value], given where it starts.
func PairEnd(batch []byte, start, value int) (int, error) {
	end := abi.Skip(batch, value)
	switch {
	case end == abi.Invalid:
		return end, &Error{Err: abi.ErrMalformed}
	case end-start > abi.MaxRecord:
		return end, &Error{Err: ErrTooLarge}
	}
	return end, nil
}
