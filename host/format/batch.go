package format

import (
	"wasmr/abi"
	"wasmr/host/format/vector"
)

// A BatchReader reads the rows of one piece in batches, with a vector for each column.
//
// A vector is decoded only when it is asked for, so that rows which fail a condition cost little.
// It has the type that the file stores, and lasts until the next batch.
type BatchReader interface {
	// Columns returns the stored type of each column, under the name that it was asked for by.
	// One that the file lacks has the type nil.
	Columns() []abi.Field
	// Next moves to the next batch and counts its rows, which are from 1 to vector.MaxRows.
	// After the last it returns io.EOF.
	Next() (rows int, err error)
	// Vector returns a column of the batch. It may be asked for more than once.
	Vector(column int) (*vector.Vector, error)
	// Positions returns where the rows of the batch are: at base plus their offsets.
	Positions() (base int64, offsets []uint32)
	// Progress returns the share of the piece that has been read.
	Progress() float64
	Close()
}
