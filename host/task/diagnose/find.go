// Package diagnose finds the record or group at which a guest failed, keeps track of those that are to
// be skipped, and gives one of them again for a replay.
package diagnose

import (
	"errors"
	"io"

	"wasmr/abi"
	"wasmr/host/format/table"
	"wasmr/host/task/feed"
)

// MaxShown bounds a record or key in a message.
const MaxShown = 300

// Text returns a MessagePack value as a message shows it.
func Text(value []byte) string { return table.Shorten(table.AppendText(nil, value), MaxShown) }

// Item is one record or group.
type Item struct {
	File   string
	Offset int64
	Text   string // the record, or the group's key, shortened
	Batch  []byte // as the guest got it; empty if it could not be kept whole
}

// These end the reading.
var (
	errWhole    = errors.New("the item has been read")
	errTooLarge = errors.New("the item is too large to keep")
)

// Find reads an input from its start as far as one of its items. It returns nil if there is no such item.
func Find(in *feed.Input, wanted int64) *Item {
	var item *Item
	visit := func(r feed.Record) error {
		if r.Item < wanted {
			return nil
		}
		if r.Item > wanted {
			return errWhole
		}
		if r.First {
			item = describe(in, r)
		}
		item.Batch = append(item.Batch, r.Bytes...)
		if !in.Grouped {
			return errWhole
		}
		if len(item.Batch) > abi.MaxRecord {
			return errTooLarge
		}
		return nil
	}
	err := in.Drain(func(batch []byte) error {
		if in.Read() < wanted {
			return nil
		}
		return in.Each(batch, visit)
	})
	if item != nil && err != nil && !errors.Is(err, errWhole) {
		item.Batch = nil
	}
	return item
}

func describe(in *feed.Input, first feed.Record) *Item {
	if in.Grouped {
		return &Item{Text: Text(first.Key)}
	}
	file, offset := feed.PositionIn(in.Source, first.Index)
	return &Item{File: file, Offset: offset, Text: table.Shorten(in.Text(first), MaxShown)}
}

// Replay returns a source of the item alone.
func (item Item) Replay() feed.Source { return &replay{item: item} }

type replay struct {
	item Item
	done bool
}

func (r *replay) Fill(buf []byte) (n, items int, err error) {
	if r.done || len(r.item.Batch) == 0 {
		return 0, 0, io.EOF
	}
	if len(buf) < len(r.item.Batch) {
		return 0, 0, &abi.TooSmallError{Need: len(r.item.Batch)}
	}
	r.done = true
	return copy(buf, r.item.Batch), 1, nil
}

func (r *replay) Position(int) (string, int64) { return r.item.File, r.item.Offset }
