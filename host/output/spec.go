// Package output writes records as part files.
package output

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"wasmr/abi"
	"wasmr/host/format"
)

// Spec says how a job's records become files.
type Spec struct {
	Main     abi.Output // with the user's --format and --partition-by applied
	Named    []abi.Output
	Codec    string
	RawCells bool // do not guard CSV cells that a spreadsheet could run
	Durable  bool // send each file to the disk early, because it will be committed where it is written
}

// File is a file that an attempt wrote.
type File struct {
	Name   string // slash-separated, relative to the output
	Size   int64
	Header int64 // leading bytes to leave out when the file is joined to the part before it
}

// Staged returns the file's name in its attempt's directory. No glob for parts or for a format's
// suffix matches it, so other tools never read what a killed job leaves.
func (f File) Staged() string {
	sum := sha256.Sum256([]byte(f.Name))
	return hex.EncodeToString(sum[:16]) + ".staged"
}

// Check reports a format, codec or partition column that cannot be written, before any work is done.
func (s Spec) Check() error {
	for _, out := range append([]abi.Output{s.Main}, s.Named...) {
		if out.Key.Type == abi.TypeInferred || out.Value.Type == abi.TypeInferred {
			out.PartitionBy = nil // its columns are not known yet
		}
		_, err := s.newRoute(out)
		if err != nil {
			return err
		}
	}
	return nil
}

// outputOf returns the entry that describes the records under an emit_to path.
func (s Spec) outputOf(path string) abi.Output {
	first, _, _ := strings.Cut(path, "/")
	for _, out := range s.Named {
		if out.Name == first && path != "" {
			return out
		}
	}
	return s.Main
}

// A route is the way from one output's records to its files.
type route struct {
	partitioner *partitioner // nil if the output has no partition columns
	encoder     *format.Encoder
}

func (s Spec) newRoute(out abi.Output) (_ *route, err error) {
	var r route
	if len(out.PartitionBy) > 0 {
		r.partitioner, err = newPartitioner(out)
		if err != nil {
			return nil, err
		}
		out = r.partitioner.rest
	}
	r.encoder, err = newEncoder(out, format.WriteOptions{Codec: s.Codec, RawCells: s.RawCells})
	return &r, err
}
