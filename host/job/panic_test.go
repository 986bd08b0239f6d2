package job

import (
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/host/plan"
	"wasmr/host/report"
)

func TestAPanicFailsOnlyItsJob(t *testing.T) {
	readsNothing := plan.Step{Sources: []plan.Source{{Kind: plan.FromInput, Index: 3}}}
	p := &plan.Plan{Manifest: &abi.Manifest{Stages: []abi.Stage{{Name: "only"}}}, Steps: []plan.Step{readsNothing}}
	d := NewDriver(p, DriverConfig{})
	if err := d.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "index out of range") {
		t.Errorf("got %v", err)
	}
	if state := d.Status().State; state != report.Failed {
		t.Errorf("the job is %s", state)
	}
}
