package counter

import (
	"fmt"
	"maps"
	"slices"
)

// Limits on a job's user counters.
const (
	MaxUserCounters = 1000
	MaxNameBytes    = 128
)

// Builtin reports whether a group is kept by the host.
func Builtin(group string) bool { return group == GroupTask || group == GroupJob || group == GroupIO }

// AddUser adds to a counter on a plugin's behalf, within the limits.
func (s Set) AddUser(id ID, n int64) error {
	if Builtin(id.Group) {
		return fmt.Errorf("the counter group %q is built in; choose another", id.Group)
	}
	if len(id.Group) > MaxNameBytes || len(id.Name) > MaxNameBytes {
		return fmt.Errorf("the counter %.40q has a name over the fixed limit of %d bytes", id.Group+"."+id.Name, MaxNameBytes)
	}
	_, known := s[id.Group][id.Name]
	s.Add(id, n)
	if known {
		return nil
	}
	return s.CheckUser()
}

// CheckUser returns an error if there are more user counters than the limit.
func (s Set) CheckUser() error {
	count := 0
	for group, counters := range s {
		if !Builtin(group) {
			count += len(counters)
		}
	}
	if count > MaxUserCounters {
		groups := slices.DeleteFunc(slices.Sorted(maps.Keys(s)), Builtin)
		return fmt.Errorf("more user counters than the fixed limit of %d (first group: %q); emit records to count by data", MaxUserCounters, groups[0])
	}
	return nil
}
