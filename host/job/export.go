package job

import (
	"fmt"

	"wasmr/abi"
	"wasmr/host/format/infer"
	"wasmr/host/task"
)

// A script declares no types, and a typed file needs them before its first row. So the last round
// of such a job stores its records while their shapes are observed, and then an Export phase writes
// the records of each of its tasks as a part file, in the types that all of them turned out to have.

// shapes merges what the winners of a phase observed. It is nil if they observed nothing.
func (p *phase) shapes() (merged *task.Shapes) {
	for a := range p.winners {
		if a.result.Shapes == nil {
			continue
		}
		if merged == nil {
			merged = &task.Shapes{}
		}
		merged.Merge(a.result.Shapes)
	}
	return merged
}

// inferOutput returns the main output with the types of the records that a phase's tasks gave.
func (d *Driver) inferOutput(shapes *task.Shapes) *abi.Output {
	out, err := infer.Output(d.plan.Parts.Main, &shapes.Key, &shapes.Value)
	if err == nil {
		parts := d.plan.Parts
		parts.Main = out
		err = parts.Check()
	}
	if err != nil {
		d.fail(fmt.Errorf("cannot write the job's records: %w", err))
	}
	return &out
}

// addExports adds a task for each that gave records, or would have written a part.
func (d *Driver) addExports(p *phase) {
	r := p.round
	for a := range r.phases[len(r.phases)-2].winners {
		records := split{Split: task.Split{Index: a.task.index}}
		for i, size := range a.result.RecordBytes {
			records.records = append(records.records, recordSegment{a.task, i})
			records.bytes += size
		}
		d.addTask(p, []split{records}, records.bytes)
	}
}
