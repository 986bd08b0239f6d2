package feed

import "slices"

// SkipSet is the items of a source that a guest is not given.
type SkipSet struct {
	Through int64   // all up to this one
	Items   []int64 // and these, which are later and in order
}

// IsEmpty reports whether a guest is given every item.
func (s SkipSet) IsEmpty() bool { return s.Through == 0 && len(s.Items) == 0 }

func (s SkipSet) has(item int64) bool {
	_, found := slices.BinarySearch(s.Items, item)
	return found || item <= s.Through
}

// anyIn reports whether an item from first to last is skipped.
func (s SkipSet) anyIn(first, last int64) bool {
	at, _ := slices.BinarySearch(s.Items, first)
	return first <= s.Through && s.Through > 0 || at < len(s.Items) && s.Items[at] <= last
}

// ItemAt returns the item that a guest is at when its cursor has this value.
func (s SkipSet) ItemAt(cursor uint64) int64 {
	item := s.Through + int64(cursor)
	for _, skipped := range s.Items {
		if skipped > item {
			break
		}
		item++
	}
	return item
}

// Past returns the set that also skips everything up to the item at a cursor.
func (s SkipSet) Past(cursor uint64) SkipSet {
	through := s.ItemAt(cursor)
	later, _ := slices.BinarySearch(s.Items, through+1)
	return SkipSet{Through: through, Items: s.Items[later:]}
}
