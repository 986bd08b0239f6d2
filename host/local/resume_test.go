package local

import (
	"os"
	"strings"
	"testing"
	"time"

	"wasmr/host/plan"
	"wasmr/internal/scratch"
)

func TestAResumePointAgesFromItsLastRun(t *testing.T) {
	point, longAgo := &resumePoint{dir: t.TempDir()}, time.Now().Add(-2*scratch.KeepFor)
	job := &plan.Plan{Slots: 1, Started: longAgo}
	point.takeOver(job, "job", false)
	if note := point.takeOver(job, "job", true); !strings.HasPrefix(note, "resumed") {
		t.Errorf("after a long run that has just failed: %s", note)
	}
	if err := os.Chtimes(point.dir, longAgo, longAgo); err != nil {
		t.Fatal(err)
	}
	if note := point.takeOver(job, "job", true); !strings.HasPrefix(note, "no finished task") {
		t.Errorf("long after the run: %s", note)
	}
}
