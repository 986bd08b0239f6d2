package taskhost

import (
	"testing"

	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
)

type oneSlot struct{ Workers }

func (oneSlot) Slots() int { return 1 }

func TestAReportIsKeptBeforeAnyoneCanLearnThatItsJobHasEnded(t *testing.T) {
	var h *Host
	var kept []report.State
	ended := func() bool {
		grant, _ := h.renew(t.Context(), wire.RenewRequest{Job: "j"})
		return grant.Ended
	}
	h = New(Config{Self: func() member.Member { return member.Member{} }, Workers: oneSlot{}, Record: func(rep *report.Report) {
		if ended() {
			t.Errorf("the job had ended before the report that it %s was kept", rep.State)
		}
		kept = append(kept, rep.State)
	}})
	h.End(wire.EndRequest{Job: "j", Final: true, Report: &report.Report{Status: report.Status{State: report.Succeeded}}})
	// A term that was cut off fails later, which must not replace that report.
	h.End(wire.EndRequest{Job: "j", Term: term.Term{Epoch: 7}, Report: &report.Report{Status: report.Status{State: report.Failed}}})
	if !ended() || len(kept) != 1 {
		t.Errorf("ended: %v, with the reports %v", ended(), kept)
	}
}
