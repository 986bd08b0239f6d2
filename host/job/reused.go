package job

import (
	"fmt"
	"slices"
	"strings"

	"wasmr/host/task"
)

// maxReasons bounds the reasons for running tasks that a note lists.
const maxReasons = 3

// reuseTally counts the tasks for which an executor looked for a stored result.
type reuseTally struct {
	reused, ran int
	unasked     int      // tasks that ran, with no word on why
	reasons     []string // why tasks ran, in the order first met
}

func (t *reuseTally) add(a *attempt) {
	switch reuse := a.result.Reuse; {
	case a.Kind == task.Sample:
	case reuse.Reused:
		t.reused++
	case reuse.WhyNot != "":
		t.ran++
		if !slices.Contains(t.reasons, reuse.WhyNot) && len(t.reasons) < maxReasons {
			t.reasons = append(t.reasons, reuse.WhyNot)
		}
	default:
		t.unasked++
	}
}

// note says how much was reused and why not more, or nothing unless the user asked for reuse.
func (t *reuseTally) note() string {
	why := strings.Join(t.reasons, "; ")
	switch {
	case t.reused+t.ran == 0 || t.unasked > 0:
		return ""
	case t.ran == 0:
		return "reused the output of every task"
	case t.reused == 0:
		return "reused nothing: " + why
	}
	return fmt.Sprintf("reused the output of %d of %d tasks; for the others, %s", t.reused, t.reused+t.ran, why)
}
