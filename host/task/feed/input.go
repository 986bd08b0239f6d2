// Package feed gives a guest its batches, less the records that are to be skipped.
//
// An item is what a guest's cursor counts: a record for a mapper, and a group for a reducer or a combiner.
// The items of a source are numbered from 1.
package feed

import (
	"errors"
	"io"

	"wasmr/abi"
	"wasmr/host/format/table"
	"wasmr/host/input"
)

// Source yields batches, and counts the items that start in each. Only a bare io.EOF is its end: a
// wrapped one is a file that was cut short.
type Source interface {
	Fill(buf []byte) (n, items int, err error)
}

// fileSource is a source that knows where the records of its last batch came from.
type fileSource interface {
	Position(i int) (file string, offset int64)
}

// textSource is a source that may know how the records of its last batch stand in their files.
type textSource interface {
	Text(i int) []byte
}

// Input stands between a source and a guest.
type Input struct {
	Source  Source
	Grouped bool // its batches are a reducer's or a combiner's
	Skip    SkipSet
	Limit   int64 // on records; 0 is none

	// Any of these may be nil.
	OnRefused func(*input.BadRecordError) error // a record that the format refused, which is then passed over
	OnSkipped func(Record) error
	OnBatch   func()

	read, delivered int64 // items
	before          int64 // items read before the last batch
	key             []byte
}

// Record is one record of a batch.
type Record struct {
	Item       int64
	First      bool // it starts its item
	Index      int  // in its batch
	Bytes      []byte
	Key, Value []byte // of a grouped record; a map record is all value
}

// Read is how many items the source has given.
func (in *Input) Read() int64 { return in.read }

// Delivered is how many items Fill has given.
func (in *Input) Delivered() int64 { return in.delivered }

// Fill writes the next batch, which is never empty, or returns io.EOF.
func (in *Input) Fill(buf []byte) (n int, err error) {
	for n == 0 && err == nil {
		if in.Limit > 0 && in.read >= in.Limit {
			return 0, io.EOF
		}
		n, err = in.fillOnce(buf)
	}
	return n, err
}

func (in *Input) fillOnce(buf []byte) (int, error) {
	n, items, err := in.Source.Fill(buf)
	if refused, ok := errors.AsType[*input.BadRecordError](err); ok {
		if in.OnRefused == nil {
			return 0, nil
		}
		return 0, in.OnRefused(refused)
	}
	if err != nil {
		return 0, err
	}
	in.before = in.read
	if in.Limit > 0 && in.read+int64(items) > in.Limit {
		items, n = int(in.Limit-in.read), 0
		for range items {
			n = abi.Skip(buf, n)
		}
	}
	in.read += int64(items)
	if in.Skip.anyIn(in.before, in.read) {
		n, items, err = in.dropSkipped(buf[:n])
	}
	in.delivered += int64(items)
	if in.OnBatch != nil {
		in.OnBatch()
	}
	return n, err
}

// Each visits the records of the source's last batch.
func (in *Input) Each(batch []byte, visit func(Record) error) error {
	item := in.before
	for i, index := 0, 0; i < len(batch); index++ {
		value, first := i, true
		if in.Grouped {
			value, first = i+1, batch[i] == abi.NewGroup
		}
		if in.Grouped && batch[i] != abi.SameKey {
			value = abi.Skip(batch, i+1)
			in.key = append(in.key[:0], batch[i+1:value]...) // a visit may overwrite the batch
		}
		if first {
			item++
		}
		end := abi.Skip(batch, value)
		if err := visit(Record{Item: item, First: first, Index: index, Bytes: batch[i:end], Key: in.key, Value: batch[value:end]}); err != nil {
			return err
		}
		i = end
	}
	return nil
}

func (in *Input) dropSkipped(batch []byte) (n, items int, err error) {
	err = in.Each(batch, func(r Record) error {
		switch {
		case !in.Skip.has(r.Item):
			n += copy(batch[n:], r.Bytes)
			if r.First {
				items++
			}
		case in.OnSkipped != nil:
			return in.OnSkipped(r)
		}
		return nil
	})
	return n, items, err
}

// PositionAt returns where the record that a cursor names came from, if it is in the last batch.
func (in *Input) PositionAt(cursor uint64) (file string, offset int64) {
	item := in.Skip.ItemAt(cursor)
	if cursor > uint64(in.delivered) || item <= in.before || item > in.read {
		return "", 0
	}
	return PositionIn(in.Source, int(item-in.before-1))
}

// PositionIn returns where a record of a source's last batch came from, if the source knows.
func PositionIn(source Source, index int) (file string, offset int64) {
	if files, ok := source.(fileSource); ok {
		return files.Position(index)
	}
	return "", 0
}

// Text returns a record of the last batch as users know it.
func (in *Input) Text(r Record) []byte {
	if source, ok := in.Source.(textSource); ok {
		if text := source.Text(r.Index); text != nil {
			return text
		}
	}
	var text []byte
	if in.Grouped {
		text = append(table.AppendText(nil, r.Key), '\t')
	}
	return table.AppendText(text, r.Value)
}

// batchSize is that of the batches that the host takes itself.
const batchSize = 128 << 10

// Drain passes each batch to visit, for work that needs no guest.
func (in *Input) Drain(visit func(batch []byte) error) error {
	buf := make([]byte, batchSize)
	for {
		n, err := in.Fill(buf)
		if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
			buf = make([]byte, small.Need)
			continue
		}
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = visit(buf[:n])
		}
		if err != nil {
			return err
		}
	}
}
