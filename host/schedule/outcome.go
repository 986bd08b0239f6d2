package schedule

import "time"

// Fault says what is worth trying after a failure.
type Fault int

// The faults.
const (
	Transient   Fault = iota // another attempt, best on another node
	Permanent                // nothing
	DiskFull                 // only another node
	OutOfMemory              // only a node with more memory for each slot
)

// Succeeded ends an attempt, and reports whether it is now its task's winner.
func (s *Scheduler) Succeeded(id AttemptID, digest uint64, now time.Duration) bool {
	a := s.end(id)
	if a == nil {
		return false
	}
	t, p := a.task, a.task.phase
	p.spent += now - a.started
	p.size += max(t.Size, 1)
	s.killAll(t)
	changed := t.finished && t.digest != digest
	s.hold(t, a.node, digest)
	if changed {
		s.rewind(p)
	}
	s.unblock()
	return true
}

// Failed ends an attempt through a fault of its task or its node.
func (s *Scheduler) Failed(id AttemptID, fault Fault) {
	a := s.end(id)
	if a == nil {
		return
	}
	t := a.task
	switch fault {
	case OutOfMemory:
		t.outgrew = max(t.outgrew, a.node.memory)
		if !s.hasLarger(t) {
			fault = Permanent
		}
	case Transient, DiskFull:
		t.failures++
		s.blame(a.node, t)
	}
	permanent := fault == Permanent || fault == DiskFull && !s.untried(t)
	switch {
	case permanent || t.failures >= s.config.MaxAttempts && len(t.running) == 0:
		s.giveUp(t, fault != DiskFull)
	case len(t.running) == 0:
		s.again = append(s.again, t)
	}
}

// Ended ends an attempt through no fault of its own: it was killed, or cut off from its node.
func (s *Scheduler) Ended(id AttemptID) {
	if a := s.end(id); a != nil && len(a.task.running) == 0 && s.countLoss(a.task) {
		s.again = append(s.again, a.task)
	}
}

// Unreadable ends an attempt that could not read the output of source. If that is still the
// winner's output, which the caller says with current, source runs again.
func (s *Scheduler) Unreadable(id AttemptID, source TaskID, current bool) {
	a := s.end(id)
	if a == nil {
		return
	}
	if len(a.task.running) == 0 {
		s.again = append(s.again, a.task)
	}
	if t := s.tasks[source]; current && t.state == held {
		s.blame(t.holder, t)
		s.lose(t)
	}
}

// end frees an attempt's slot. It returns nil if the attempt's outcome no longer matters.
func (s *Scheduler) end(id AttemptID) *attempt {
	a := s.attempts[id]
	if a == nil {
		return nil
	}
	delete(s.attempts, id)
	a.node.running = without(a.node.running, a)
	s.offer(a.node)
	if a.killed || s.failed {
		return nil
	}
	a.task.running = without(a.task.running, a)
	a.task.last = id
	return a
}

func (s *Scheduler) killAll(t *taskState) {
	for _, a := range t.running {
		a.killed = true
		s.actions = append(s.actions, Action{Kind: Kill, Task: t.id, Attempt: a.id})
	}
	t.running = nil
}

func (s *Scheduler) hold(t *taskState, n *node, digest uint64) {
	t.state, t.finished, t.digest, t.holder = held, true, digest, n
	t.phase.wanted--
	t.phase.missing--
	if n != nil && !t.phase.Lasting {
		n.holds = append(n.holds, t)
	}
}

func (s *Scheduler) giveUp(t *taskState, tolerable bool) {
	p := t.phase
	s.killAll(t)
	// Others may have read a task that once finished, so it cannot be left out now.
	if !tolerable || !p.Tolerant || t.finished || s.config.MaxFailedPercent <= 0 {
		s.fail(t)
		return
	}
	t.state = givenUp
	p.wanted--
	p.missing--
	p.givenUp = append(p.givenUp, t)
	s.checkTolerance(p)
	if !s.failed {
		s.actions = append(s.actions, Action{Kind: GiveUp, Task: t.id, Attempt: t.last})
	}
}

// checkTolerance can judge a share only once the phase is sealed.
func (s *Scheduler) checkTolerance(p *phaseState) {
	n := len(p.givenUp)
	if p.sealed && n > 0 && float64(100*n) > s.config.MaxFailedPercent*float64(len(p.tasks)) {
		s.fail(p.givenUp[n-1])
	}
}

func (s *Scheduler) fail(t *taskState) {
	if !s.failed {
		s.failed = true
		s.actions = append(s.actions, Action{Kind: Fail, Task: t.id, Attempt: t.last})
	}
}
