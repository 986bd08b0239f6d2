package parquet

import (
	"cmp"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/internal/storage"
)

// A file keeps leastPieces, however few of its columns are read, if each still has leastRead bytes to read.
const (
	leastPieces = 16
	leastRead   = 1 << 20
)

// cut yields pieces of whole row groups.
//
// A piece takes at least as many as would unpack to size. If little of them is read, a task's own
// cost would rival its work, so it then takes up to size stored bytes.
func cut(in abi.Input, src *format.Source, size int64, yield func(format.Piece) error) error {
	p, err := newPlanner(in, src)
	if err != nil {
		return err
	}
	var l layout
	var stored, read int64 // bytes in the layout's row groups
	for {
		err := p.next()
		if err != nil && err != io.EOF {
			return err
		}
		withNext := stored + p.stored.size
		isShare := withNext > src.Length/leastPieces && read > leastRead
		isFull := withNext > size/format.Expansion && (read > size/format.Expansion || withNext > size || isShare)
		if isFull && len(l.Groups) > 0 || err == io.EOF && p.nextRow > 0 {
			l.Schema = p.schema
			if err := yield(l.piece(src.Offset)); err != nil {
				return err
			}
			l, stored, read = layout{}, 0, 0
		}
		if err == io.EOF {
			return nil
		}
		before := len(l.Groups)
		if err := p.addTo(&l); err != nil {
			return err
		}
		for _, added := range l.Groups[before:] {
			stored += p.stored.size
			for _, c := range added.Chunks {
				read += c.Length
			}
		}
	}
}

// piece returns the piece that has just the layout's chunks, in a file that starts at fileOffset.
func (l *layout) piece(fileOffset int64) (piece format.Piece) {
	var ranges []storage.Range
	for _, g := range l.Groups {
		for _, c := range g.Chunks {
			ranges = append(ranges, storage.Range{Offset: c.Offset, Length: c.Length})
		}
	}
	slices.SortFunc(ranges, func(a, b storage.Range) int { return cmp.Compare(a.Offset, b.Offset) })
	var start int64
	if len(ranges) > 0 {
		start = ranges[0].Offset
	}
	for _, r := range ranges {
		r.Offset -= start
		if len(piece.Needs) == 0 || r.Offset > piece.Length {
			piece.Needs = append(piece.Needs, r)
		}
		piece.Length = max(piece.Length, r.Offset+r.Length)
		last := &piece.Needs[len(piece.Needs)-1]
		last.Length = piece.Length - last.Offset
	}
	for _, g := range l.Groups {
		for i := range g.Chunks {
			g.Chunks[i].Offset -= start
		}
	}
	if len(l.Groups) > 0 {
		piece.Base = l.Groups[0].FirstRow
	}
	piece.Offset = fileOffset + start
	piece.Layout, _ = thrift.Marshal(compact, l) // which fails only if its writer does
	return piece
}
