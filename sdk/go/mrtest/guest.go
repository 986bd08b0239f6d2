package mrtest

import (
	"fmt"
	"os"
	"slices"

	"wasmr/abi"
	"wasmr/sdk/go/internal/hostcall"
)

// leastBatch is the records in a task's first batches: few, so that even tiny groups span them.
const leastBatch = 5

// record is one record of a batch.
type record struct {
	bytes   []byte
	sameKey []byte // a shorter form, for when it is not first in its batch
	file    string
	offset  int64
}

// guest is the host's side of one call of main.
type guest struct {
	task    abi.Task
	stage   string
	records []record
	groups  []pair // the first record of each, for a reducer or a combiner
	sides   [][]byte
	result  *Result

	taken    int
	emitted  []byte
	manifest *abi.Manifest
	done     bool
}

func (g *guest) run(main func()) {
	hostcall.Attach(g)
	defer hostcall.Attach(nil)
	if main(); !g.done {
		failf("main returned without calling mr.Run")
	}
}

func (g *guest) Task() abi.Task { return g.task }

func (g *guest) Next(buf []byte) (n int) {
	for _, r := range g.records[g.taken:min(g.taken+leastBatch+g.taken/8, len(g.records))] {
		b := r.bytes
		if n > 0 && r.sameKey != nil {
			b = r.sameKey
		}
		if len(b) > len(buf)-n {
			if n == 0 {
				return -len(b)
			}
			break
		}
		n += copy(buf[n:], b)
		g.taken++
	}
	return n
}

func (g *guest) Emit(batch []byte) { g.emitted = append(g.emitted, batch...) }

func (g *guest) EmitTo(path string, batch []byte) {
	g.result.Named[path] = Output{append(g.result.Named[path].pairs, readPairs(slices.Clone(batch), false)...)}
}

func (g *guest) Report(r *abi.Report) {
	if why := r.Bad + r.Panic; why != "" {
		failf("%s%s", g.where(), why)
	}
	for _, c := range r.Counters {
		g.result.counters[[2]string{c.Group, c.Name}] += c.Add
	}
	fmt.Fprint(os.Stderr, r.Log)
	if r.Done {
		g.manifest, g.done = r.Manifest, true
	}
}

func (g *guest) where() string {
	if g.task.Step == abi.StepDescribe {
		return ""
	}
	where := fmt.Sprintf("%s, %s %d: ", g.stage, g.task.Step, g.task.Index)
	switch at := hostcall.Cursor - 1; {
	case at < uint64(len(g.groups)):
		where += fmt.Sprintf("key %q: ", pair{key: g.groups[at].key}.line())
	case at < uint64(len(g.records)):
		r := g.records[at]
		where += fmt.Sprintf("%s at %d, record %.200q: ", r.file, r.offset, pair{key: r.bytes}.line())
	}
	return where
}

func (g *guest) Read(side int, offset int64, buf []byte) int {
	return copy(buf, g.sides[side][min(offset, int64(len(g.sides[side]))):])
}

func (g *guest) Position() (string, int64) {
	at := hostcall.Cursor - 1
	if g.task.Step != abi.StepMap || at >= uint64(len(g.records)) {
		failf("%smr.Position is only for a mapper's current record", g.where())
	}
	return g.records[at].file, g.records[at].offset
}

// readPairs cuts emitted bytes into records.
func readPairs(b []byte, partitioned bool) (pairs []pair) {
	for i := 0; i < len(b); {
		var partition int64
		if partitioned {
			partition, i = abi.ReadInt(b, i)
		}
		value := abi.Skip(b, i)
		end := abi.Skip(b, value)
		if end == abi.Invalid {
			failf("the plugin emitted %v", abi.ErrMalformed)
		}
		pairs, i = append(pairs, pair{b[i:value:value], b[value:end:end], int(partition)}), end
	}
	return pairs
}
