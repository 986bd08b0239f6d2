package local

import (
	"fmt"
	"slices"

	"wasmr/host/plan"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// fingerprint sums up what decides the job's records. It is empty if a file has no version to go by.
func (s *Session) fingerprint() string {
	p := s.Plan
	parts := []any{p.Program.Digest(), fmt.Sprint(p.Params), p.Limit, p.ShowMap, p.FilesDigest}
	if p.FilesDigest == (plan.Digest{}) {
		return ""
	}
	for i, in := range s.inputs {
		if in.piped || slices.ContainsFunc(in.files, hasNoVersion) {
			return ""
		}
		parts = append(parts, p.Inputs[i].Options, in.files)
		for _, split := range p.Inputs[i].Splits { // of files on a cluster's nodes
			parts = append(parts, split.ID)
		}
	}
	return fmt.Sprintf("%x", plan.DigestOf(parts...))
}

func hasNoVersion(f storage.File) bool { return f.Special || f.Version == "" }

func sidesDigest(sides []task.Side) plan.Digest {
	if slices.ContainsFunc(sides, func(side task.Side) bool { return hasNoVersion(side.File) }) {
		return plan.Digest{}
	}
	return plan.DigestOf(sides)
}
