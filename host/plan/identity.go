package plan

import (
	"fmt"
	"hash/fnv"

	"wasmr/host/task"
)

// Seed returns the seed of the guest that maps a split. A split of files takes it from their names
// and its ranges, so it stays the same when other files come or go.
func Seed(step, round int, split task.Split) uint64 {
	hash := fnv.New64a()
	_, _ = fmt.Fprintln(hash, step, round, split.Source) // a hash never fails
	for _, piece := range split.Pieces {
		_, _ = fmt.Fprintf(hash, "%q %d %d\n", piece.Name, piece.Base, piece.Length)
	}
	if len(split.Pieces) == 0 {
		_, _ = fmt.Fprintln(hash, split.Index)
	}
	return hash.Sum64()
}
