package shuffle

import (
	"slices"

	"wasmr/abi/order"
)

// GroupSize is a group and how many records it has.
type GroupSize struct {
	Key     []byte // its grouped fields, in MessagePack
	Records int64
}

// largestKept is how many of the largest groups a reduce remembers.
const largestKept = 5

// largestGroups finds the largest of the groups that pass.
type largestGroups struct {
	sizes []GroupSize // largest first
	start int64       // records before the current group
	floor int64       // a group must have more than this to be kept
}

// endGroup is given the group that has ended, and the count of all records so far.
func (l *largestGroups) endGroup(group []byte, total int64) {
	records := total - l.start
	l.start = total
	if records > l.floor {
		l.keep(group, records)
	}
}

func (l *largestGroups) keep(group []byte, records int64) {
	if group[0] == order.TagString {
		group = group[:min(len(group), 1<<10)] // spares a copy of a huge string, such as a whole line
	}
	at := len(l.sizes)
	for at > 0 && l.sizes[at-1].Records < records {
		at--
	}
	l.sizes = slices.Insert(l.sizes, at, GroupSize{order.DecodeGroup(nil, group), records})
	if len(l.sizes) >= largestKept {
		l.sizes = l.sizes[:largestKept]
		l.floor = l.sizes[largestKept-1].Records
	}
}
