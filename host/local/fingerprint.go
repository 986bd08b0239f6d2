package local

import (
	"crypto/sha256"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/internal/storage"
)

// fingerprint sums up what decides the job's records. It is empty if a file has no version to go by.
func (s *Session) fingerprint() string {
	sum := sha256.New()
	encoder := msgpack.NewEncoder(sum)
	add := func(values ...any) { _ = encoder.EncodeMulti(values...) } // plain data, into a hash
	versioned := true
	addFile := func(f storage.File) {
		versioned = versioned && !f.Special && f.Version != ""
		add(f.Path, f.Size, f.Version)
	}

	p := s.Plan
	add(p.Program.Digest(), fmt.Sprint(p.Params), p.Limit, p.ShowMap)
	for _, side := range s.sides {
		add(side.Name)
		addFile(side.File)
	}
	for i, in := range s.inputs {
		add(p.Inputs[i].Options, len(in.files))
		for _, f := range in.files {
			addFile(f)
		}
		for _, split := range p.Inputs[i].Splits { // of files on a cluster's nodes
			for _, piece := range split.Pieces {
				addFile(piece.File)
			}
		}
	}
	if !versioned {
		return ""
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
