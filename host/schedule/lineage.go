package schedule

import "slices"

// countLoss reports whether a task may run again after losing its node or its output.
func (s *Scheduler) countLoss(t *taskState) bool {
	t.losses++
	if t.losses > lossFactor*s.config.MaxAttempts {
		s.fail(t)
	}
	return !s.failed
}

func (s *Scheduler) forget(t *taskState) {
	t.state = gone
	t.phase.missing++
	t.phase.gone = append(t.phase.gone, t)
}

// lose drops a task's output. While its phase is still running, all its readers are yet to come,
// so it reruns at once; otherwise only when a reader asks.
func (s *Scheduler) lose(t *taskState) {
	s.forget(t)
	if s.countLoss(t) && !t.phase.followed && !t.phase.done() {
		s.want(t)
	}
}

func (s *Scheduler) want(t *taskState) {
	if t.state == gone {
		t.state = wanted
		t.phase.wanted++
		s.again = append(s.again, t)
	}
}

// ready reports whether all that a task reads is at hand, and asks for what is lost.
func (s *Scheduler) ready(t *taskState) bool {
	ready := true
	for _, id := range t.phase.Reads {
		p := s.phases[id]
		for _, source := range p.gone {
			s.want(source)
		}
		p.gone = nil
		ready = ready && p.missing == 0
	}
	for _, id := range t.Reads {
		source := s.tasks[id]
		s.want(source)
		ready = ready && source.state != wanted
	}
	return ready
}

func (s *Scheduler) unblock() {
	s.blocked = slices.DeleteFunc(s.blocked, func(t *taskState) bool {
		if t.state != wanted {
			return true
		}
		ready := s.ready(t)
		if ready {
			s.again = append(s.again, t)
		}
		return ready
	})
}

// rewind drops the phases that follow changed, directly or not.
func (s *Scheduler) rewind(changed *phaseState) {
	isVoid := func(id PhaseID) bool { return id == changed.id || s.phases[id].dropped }
	var void []*phaseState
	for _, p := range s.phases[changed.id+1:] {
		if !p.dropped && slices.ContainsFunc(p.Follows, isVoid) {
			p.dropped = true
			void = append(void, p)
		}
	}
	for _, p := range slices.Backward(void) {
		for _, t := range p.tasks {
			s.killAll(t)
			t.state, t.queued = dropped, false
		}
		s.actions = append(s.actions, Action{Kind: Drop, Phase: p.id})
	}
	// Rerunning its other lost tasks now saves a rewind for each.
	for _, t := range changed.gone {
		s.want(t)
	}
	changed.gone, changed.followed = nil, false
	s.actions = append(s.actions, Action{Kind: Reopen, Phase: changed.id})
}

// Release says that the output of a finished task has been deleted on purpose.
func (s *Scheduler) Release(id TaskID) {
	if t := s.tasks[id]; t.state == held && !t.phase.Lasting {
		s.forget(t)
	}
}
