package streaming

import (
	"cmp"
	"slices"

	"wasmr/internal/storage"
)

// Hadoop cuts files at their blocks, but lets the last split be a tenth larger.
const (
	localBlock = 32 << 20
	hdfsBlock  = 128 << 20
	wholeFile  = localBlock + localBlock/10
)

// splitRule sizes a job's splits. A script may count on getting all of a file, as one that skips a
// header does, so no file is cut that Hadoop's local runner would leave whole.
type splitRule struct {
	mapOnly     bool
	chosen      int64 // by --split-size
	maps, least int64 // by settings
}

func (r splitRule) arrange(files []storage.File, size int64) int64 {
	if r.mapOnly { // its parts are its splits, which Hadoop numbers from the largest
		slices.SortStableFunc(files, func(a, b storage.File) int { return cmp.Compare(b.Size, a.Size) })
		size = max(size, localBlock)
	}
	var total int64
	for _, f := range files {
		total += f.Size
		if f.Size <= wholeFile {
			size = max(size, f.Size)
		}
	}
	if r.maps > 0 {
		size = min(total/r.maps+1, hdfsBlock) // in Hadoop a line that starts at the cut is the earlier split's
	}
	return cmp.Or(r.chosen, max(size, r.least))
}
