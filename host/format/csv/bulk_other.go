//go:build !amd64

package csv

import (
	"wasmr/host/format"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
)

// takeVectored has no rows of its own here: takeRows takes them all.
func (*rowReader) takeVectored(*format.Buffer, *window.Window, *text.Index) (rows int) { return 0 }

// cells has no loops here, so all rows are read as records.
func (*rowReader) cells() func(*format.Buffer, *window.Window, *text.Index) bool { return nil }
