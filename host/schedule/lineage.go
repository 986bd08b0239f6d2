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
	if p := t.phase; s.countLoss(t) && p == s.current() && !s.Done() {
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
	for _, index := range t.phase.Reads {
		p := s.phases[index]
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

// rewind drops the phases after p.
func (s *Scheduler) rewind(p *phaseState) {
	keep := int(p.first) + p.tasks
	for _, t := range s.tasks[keep:] {
		s.killAll(t)
		t.state, t.queued = dropped, false
	}
	s.tasks = s.tasks[:keep]
	s.phases = s.phases[:p.index+1]
	// Rerunning its other lost tasks now saves a rewind for each.
	for _, t := range p.gone {
		s.want(t)
	}
	p.gone = nil
	s.actions = append(s.actions, Action{Kind: Rewind, Phase: p.index})
}

// Release says that the outputs of a finished phase have been deleted on purpose.
func (s *Scheduler) Release(phase int) {
	p := s.phases[phase]
	for _, t := range s.tasks[p.first:][:p.tasks] {
		if t.state == held && !p.Lasting {
			s.forget(t)
		}
	}
}
