package job

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"wasmr/abi"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// releaseUnneeded deletes the scratch files that neither the current step nor a later one reads.
func (d *Driver) releaseUnneeded() {
	now := d.steps[len(d.steps)-1]
	needed := map[*phase]bool{}
	for _, from := range slices.Concat(now.sources, now.broadcasts) {
		if from != nil {
			needed[from.last()] = true
		}
	}
	for _, stage := range d.plan.Manifest.Stages[now.index+1 : d.plan.Last+1] {
		for _, name := range slices.Concat(stagesRead(&stage), stage.Broadcasts) {
			if from := d.latest(name); from != nil {
				needed[from.last()] = true
			}
		}
	}
	for _, p := range d.phases {
		if p.step != now && !needed[p] {
			d.release(p)
		}
	}
}

func stagesRead(stage *abi.Stage) (names []string) {
	for _, source := range stage.Sources {
		if source.Stage != "" {
			names = append(names, source.Stage)
		}
	}
	return names
}

func (d *Driver) release(p *phase) {
	if p.released {
		return
	}
	p.released = true
	d.scheduler.Release(p.index)
	for a := range p.winners {
		d.config.Executor.Discard(a.Node, a.ID)
	}
}

// rewind drops the phases after one, which advance then plans again.
func (d *Driver) rewind(index int) {
	for _, p := range slices.Backward(d.phases[index+1:]) {
		for a := range p.winners {
			d.config.Executor.Discard(a.Node, a.ID)
		}
		d.units = d.units[:len(d.units)-len(p.units)]
		if st := p.step; len(st.phases) > 1 {
			st.phases = st.phases[:len(st.phases)-1]
		} else {
			d.steps = d.steps[:len(d.steps)-1]
		}
	}
	d.phases = d.phases[:index+1]
	d.phases[index].released = false
	d.phases[index].step.ended = time.Time{}
}

func digest(result *task.Result) uint64 {
	if len(result.Boundaries) == 0 {
		return result.Digest
	}
	hash := fnv.New64a()
	_, _ = fmt.Fprintf(hash, "%x", result.Boundaries) // a hash never fails
	return hash.Sum64()
}

func basisAfter(p *phase) uint64 {
	all := binary.LittleEndian.AppendUint64(nil, p.basis)
	for a := range p.winners {
		all = binary.LittleEndian.AppendUint64(all, uint64(a.unit.index))
		all = binary.LittleEndian.AppendUint64(all, digest(a.result))
	}
	hash := fnv.New64a()
	_, _ = hash.Write(all) // a hash never fails
	return hash.Sum64()
}

func scratchFiles(result *task.Result) []shuffle.Run {
	if result.Records == nil {
		return result.Runs
	}
	return append(slices.Clip(result.Runs), *result.Records)
}
