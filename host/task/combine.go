package task

import (
	"errors"
	"path/filepath"

	"wasmr/abi"
	"wasmr/host/shuffle"
)

// combinerGroup names a group by the run of the combiner that was given it, and the cursor there.
type combinerGroup struct {
	run    int
	cursor uint64
}

// combine runs a guest combiner, as a second instance, while the mapper waits.
func (a *attempt) combine(pass *shuffle.Pass) error {
	g := a.newGuest(abi.StepCombine, 0, a.spec.Splits[0].Index)
	caseAt := func(cursor uint64) *Case {
		pass.Rewind()
		return extract(&supply{feed: pass, grouped: true}, int64(cursor), Case{Step: abi.StepCombine, Index: g.task.Index})
	}
	if a.place.Combiner++; a.sought != nil && a.sought.run == a.place.Combiner {
		return &Failure{Cause: Timeout, Case: caseAt(a.sought.cursor)}
	}
	a.Entering(a.place)
	g.supply, g.emit = &supply{feed: pass, grouped: true}, pass.Emit
	err := g.run()
	if err != nil && g.atUnit && g.atKnownUnit() {
		FailureOf(err).Case = caseAt(g.cursor.Value())
	}
	return err
}

// LocateInCombiner is Locate for a combiner's cursor. Its groups were only ever in memory, so it maps
// again until that run of the combiner would start.
func (r *Runner) LocateInCombiner(spec Spec, place Place, cursor uint64) *Case {
	spec.ScratchDir = filepath.Join(spec.ScratchDir, "locate")
	spec.OutputDir = filepath.Join(spec.ScratchDir, "output")
	_, err := r.runPasses(&spec, &combinerGroup{place.Combiner, cursor})
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Cause == Timeout {
		return failure.Case
	}
	return nil
}
