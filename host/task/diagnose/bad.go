package diagnose

import (
	"maps"
	"slices"

	"wasmr/host/task/feed"
)

// BadItems is the records or groups that a guest has failed on in an attempt, and why. The zero value has none.
type BadItems struct {
	reasons map[int]map[int64]string // by split and item
	count   int
}

// Len is how many there are in all splits.
func (b *BadItems) Len() int { return b.count }

// Add reports false if the item was known to be bad.
func (b *BadItems) Add(split int, item int64, reason string) bool {
	if _, known := b.reasons[split][item]; known {
		return false
	}
	if b.reasons == nil {
		b.reasons = map[int]map[int64]string{}
	}
	if b.reasons[split] == nil {
		b.reasons[split] = map[int64]string{}
	}
	b.reasons[split][item] = reason
	b.count++
	return true
}

// Reason returns why an item is bad.
func (b *BadItems) Reason(split int, item int64) string { return b.reasons[split][item] }

// SkipSet returns the bad items of a split.
func (b *BadItems) SkipSet(split int) feed.SkipSet {
	return feed.SkipSet{Items: slices.Sorted(maps.Keys(b.reasons[split]))}
}
