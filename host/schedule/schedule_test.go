package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// script checks the actions of each Step, written as "start 3 on a, kill 2".
type script struct {
	*Scheduler
	t  *testing.T
	at time.Duration
}

func newScript(t *testing.T, config Config, nodes ...string) *script {
	config.MaxAttempts = 4
	s := &script{Scheduler: New(config), t: t}
	for _, name := range nodes {
		s.Join(name, 1, 1)
	}
	return s
}

func (s *script) phase(p Phase, tasks ...Task) {
	p.Follows = p.Reads
	id := s.AddPhase(p)
	for _, t := range tasks {
		s.Add(id, t)
	}
	s.Seal(id)
}

func (s *script) expect(want string) {
	s.t.Helper()
	var got []string
	for _, a := range s.Step(s.at) {
		got = append(got, map[Kind]string{
			Start:  fmt.Sprintf("start %d on %s", a.Task, a.Node),
			Kill:   fmt.Sprintf("kill attempt %d", a.Attempt),
			GiveUp: fmt.Sprintf("give up %d", a.Task),
			Drop:   fmt.Sprintf("drop %d", a.Phase),
			Reopen: fmt.Sprintf("reopen %d", a.Phase),
			Fail:   fmt.Sprintf("fail %d", a.Task),
		}[a.Kind])
	}
	if text := strings.Join(got, ", "); text != want {
		s.t.Fatalf("got %q, want %q", text, want)
	}
}

func (s *script) wins(id AttemptID, digest uint64) {
	s.t.Helper()
	if !s.Succeeded(id, digest, s.at) {
		s.t.Fatalf("attempt %d did not win", id)
	}
}

func TestNearFirstThenLargest(t *testing.T) {
	s := newScript(t, Config{}, "a", "b")
	s.phase(Phase{}, Task{Size: 1, Near: []string{"b"}}, Task{Size: 5}, Task{Size: 9})
	s.expect("start 0 on b, start 2 on a")
	s.Join("late", 1, 1)
	s.expect("start 1 on late")
}

func TestTasksStartBeforeThePhaseIsSealed(t *testing.T) {
	s := newScript(t, Config{}, "a")
	s.AddPhase(Phase{})
	s.Add(0, Task{})
	s.expect("start 0 on a")
	if s.wins(0, 0); s.Done(0) {
		t.Fatal("done before it was sealed")
	}
	if s.Seal(0); !s.Done(0) {
		t.Fatal("not done")
	}
}

func TestAttempts(t *testing.T) {
	for cause, attempts := range map[Fault]int{Transient: 4, Permanent: 1, DiskFull: 1, OutOfMemory: 1} {
		s := newScript(t, Config{}, "a")
		s.phase(Phase{}, Task{})
		for id := range attempts {
			s.expect("start 0 on a")
			s.Failed(AttemptID(id), cause)
		}
		s.expect("fail 0")
	}
}

func TestRetryWaitsForAnotherNode(t *testing.T) {
	s := newScript(t, Config{}, "a", "b")
	s.phase(Phase{}, Task{}, Task{})
	s.expect("start 0 on a, start 1 on b")
	s.Failed(0, DiskFull)
	s.expect("")
	s.wins(1, 0)
	s.expect("start 0 on b")
}

func TestFailingNodeIsAvoidedForAWhile(t *testing.T) {
	s := newScript(t, Config{}, "bad", "good")
	s.phase(Phase{}, make([]Task, 6)...)
	s.expect("start 0 on bad, start 1 on good")
	s.Failed(0, Transient)
	s.expect("start 2 on bad")
	s.Failed(2, Transient)
	s.expect("start 3 on bad")
	s.Failed(3, Transient)
	s.expect("")
	s.at += avoidFor
	s.expect("start 4 on bad")
}

func TestToleratedShare(t *testing.T) {
	s := newScript(t, Config{MaxFailedPercent: 25}, "a")
	s.phase(Phase{Tolerant: true}, make([]Task, 4)...)
	s.expect("start 0 on a")
	s.Failed(0, Permanent)
	s.expect("give up 0, start 1 on a")
	s.Failed(1, Permanent)
	s.expect("fail 1")
}

func TestStragglerGetsARivalAndOnlyOneWins(t *testing.T) {
	s := newScript(t, Config{Speculate: true}, "a", "b")
	s.phase(Phase{}, Task{}, Task{})
	s.expect("start 0 on a, start 1 on b")
	s.at = 2 * time.Second
	s.wins(1, 0)
	s.expect("")
	s.at = 4 * time.Second
	s.Progress(0, 0.8)
	s.expect("") // it will be done before a rival could be
	s.at = 30 * time.Second
	s.expect("start 0 on b")
	s.wins(2, 0)
	s.expect("kill attempt 0")
	if s.Succeeded(0, 0, s.at) {
		t.Fatal("both attempts won")
	}
}

// lostMap has two maps and two reduces, of which one has finished when the node with map 1 dies.
func lostMap(t *testing.T) *script {
	s := newScript(t, Config{}, "a", "b")
	s.phase(Phase{}, Task{}, Task{})
	s.expect("start 0 on a, start 1 on b")
	s.wins(0, 10)
	s.wins(1, 11)
	s.phase(Phase{Reads: []PhaseID{0}, Lasting: true}, Task{}, Task{})
	s.expect("start 2 on a, start 3 on b")
	s.wins(2, 0)
	s.Leave("b")
	s.expect("kill attempt 3, start 1 on a")
	return s
}

func TestLostOutputRerunsItsTaskAlone(t *testing.T) {
	s := lostMap(t)
	s.wins(4, 11)
	s.expect("start 3 on a")
	if s.wins(5, 0); !s.Done(1) {
		t.Fatal("not done")
	}
}

func TestOtherDigestVoidsTheReaders(t *testing.T) {
	s := lostMap(t)
	s.wins(4, 99)
	s.expect("drop 1, reopen 0")
	s.phase(Phase{Reads: []PhaseID{0}, Lasting: true}, Task{}, Task{})
	s.expect("start 4 on a")
}

func TestRestoredTasksRerunOnlyIfNeeded(t *testing.T) {
	s := newScript(t, Config{}, "a")
	s.AddPhase(Phase{})
	s.Restore(0, Task{}, "", 1)
	s.Restore(0, Task{}, "", 2)
	s.Seal(0)
	s.AddPhase(Phase{Follows: []PhaseID{0}})
	s.Restore(1, Task{Reads: []TaskID{0}}, "a", 3)
	s.Restore(1, Task{Reads: []TaskID{1}}, "dead", 4)
	s.Seal(1)
	s.expect("")
	s.phase(Phase{Reads: []PhaseID{1}}, Task{})
	s.expect("start 1 on a")
	s.wins(0, 2)
	s.expect("start 3 on a")
	s.wins(1, 4)
	s.expect("start 4 on a")
}

func TestOutputThatIsAlwaysCorruptEndsTheJob(t *testing.T) {
	s := newScript(t, Config{}, "a")
	s.phase(Phase{}, Task{})
	s.expect("start 0 on a")
	s.wins(0, 0)
	s.phase(Phase{Reads: []PhaseID{0}}, Task{})
	for id := AttemptID(1); ; id += 2 {
		s.expect("start 1 on a")
		if s.Unreadable(id, 0, true); id > 2*lossFactor*4 {
			break
		}
		s.expect("start 0 on a")
		s.wins(id+1, 0)
	}
	s.expect("fail 0")
}

func TestDrainedNodeKeepsItsOutput(t *testing.T) {
	s := newScript(t, Config{}, "a", "b")
	s.phase(Phase{}, Task{})
	s.expect("start 0 on a")
	s.Drain("a")
	s.wins(0, 0)
	s.phase(Phase{Reads: []PhaseID{0}}, Task{}, Task{})
	s.expect("start 1 on b")
}

func TestIndependentPhasesOverlapAndSurviveEachOthersRewind(t *testing.T) {
	s := newScript(t, Config{}, "a", "b")
	s.phase(Phase{}, Task{})
	s.phase(Phase{}, Task{})
	s.expect("start 0 on a, start 1 on b")
	s.wins(0, 1)
	s.phase(Phase{Reads: []PhaseID{0}}, Task{})
	s.expect("start 2 on a")
	s.Unreadable(2, 0, true)
	s.wins(1, 0)
	s.expect("start 0 on b")
	s.wins(3, 2)
	s.expect("drop 2, reopen 0")
	if !s.Done(1) {
		t.Fatal("the other phase is not done")
	}
}

func TestOutOfMemoryWaitsForALargerNode(t *testing.T) {
	s := newScript(t, Config{}, "small")
	s.Join("large", 1, 8)
	s.phase(Phase{}, Task{}, Task{})
	s.expect("start 0 on small, start 1 on large")
	s.Failed(0, OutOfMemory)
	s.expect("")
	s.wins(1, 0)
	s.expect("start 0 on large")
	s.Failed(2, OutOfMemory)
	s.expect("fail 0")
}
