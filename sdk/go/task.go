package mr

import (
	"wasmr/abi"
	"wasmr/sdk/go/internal/hostcall"
)

// Counter is a number that is summed over the job's successful tasks, and shown in its summary.
type Counter struct {
	group, name string
	count       int64
}

var (
	counters      []*Counter
	counterByName = map[[2]string]*Counter{}
)

// NewCounter returns the counter of that group and name. Keep it: adding costs less than looking it up.
func NewCounter(group, name string) *Counter {
	c := counterByName[[2]string{group, name}]
	if c == nil {
		c = &Counter{group: group, name: name}
		counterByName[[2]string{group, name}], counters = c, append(counters, c)
	}
	return c
}

// Add adds n.
func (c *Counter) Add(n int64) { c.count += n }

func takeCounts() (counts []abi.Count) {
	for _, c := range counters {
		if c.count != 0 {
			counts = append(counts, abi.Count{Group: c.group, Name: c.name, Add: c.count})
			c.count = 0
		}
	}
	return counts
}

// Status sets the text that is shown for this task.
func Status(text string) { hostcall.Report(&abi.Report{Status: text[:min(len(text), maxMessage)]}) }

// Log adds a line to this task's log, where standard output and standard error also go.
func Log(text string) { hostcall.Report(&abi.Report{Log: text[:min(len(text), maxMessage)] + "\n"}) }

// Position returns, in a mapper, the file that the current record came from and its offset there.
func Position() (file string, offset int64) { return hostcall.Position() }

// TaskIndex returns the number of this task's split or partition. A split's number changes as files come
// and go, so a mapper that asks for it cannot be reused by a later run.
func TaskIndex() int {
	inst := current()
	inst.usedIndex = true
	return inst.task.Index
}

// Round returns the round of a repeated stage, from 0.
func Round() int { return current().task.Round }

// Seed returns a number that differs between tasks, and is the same for every attempt at one. Use it to
// seed a generator from math/rand/v2.
func Seed() uint64 { return current().task.Seed }

// Random returns the next number in [0, 1) from a generator that starts at [Seed].
func Random() float64 {
	inst := current()
	inst.random += 0x9e3779b97f4a7c15 // SplitMix64
	x := inst.random
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return float64((x^x>>31)>>11) / (1 << 53)
}
