package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
	"wasmr/host/task"
)

// attemptLog lets a job's report outlive its coordinators. It starts from what the standbys of earlier
// terms kept, adds this term's attempts, and is passed on to this term's standbys with each renewal. So
// a takeover loses only the attempts of the last term.Tick.
type attemptLog struct {
	mu      sync.Mutex
	begun   bool
	log     wire.Log
	entries int              // ever added to log.Attempts, which keeps only the latest
	held    map[string]bool  // attempts that some node has finished; used until begin
	former  []report.Attempt // those of earlier terms, each once
}

// inherit takes in what a node kept as a standby.
func (l *attemptLog) inherit(log wire.Log) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.begun && log.Started >= l.log.Started { // each standby has the same log, but one may have more of it
		l.log = log
	}
}

// succeeded notes an attempt of an earlier term, whose end the standbys may not have heard of.
func (l *attemptLog) succeeded(attempt string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = map[string]bool{}
	}
	l.held[attempt] = true
}

// begin closes the record of the earlier terms.
func (l *attemptLog) begin(now, lost term.Term) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.begun = true
	at := map[string]int{}
	var lastHeard time.Time
	for _, a := range l.log.Attempts {
		lastHeard = slices.MaxFunc([]time.Time{lastHeard, a.Started, a.Ended}, time.Time.Compare)
		if i, seen := at[a.ID]; !seen {
			at[a.ID] = len(l.former)
			l.former = append(l.former, a)
		} else if a.State.Ended() {
			l.former[i] = a
		}
	}
	for i := range l.former {
		switch a := &l.former[i]; {
		case a.State.Ended():
		case l.held[a.ID]:
			a.State, a.Ended = report.Succeeded, lastHeard
		default:
			a.State, a.Ended, a.Error = report.Killed, time.Now(), "its coordinator was lost"
		}
	}
	l.log.Attempts, l.entries = slices.Clone(l.former), len(l.former)
	if lost.Coordinator != "" {
		takeover := report.Takeover{Time: time.Now(), From: lost.Coordinator, To: now.Coordinator, Epoch: now.Epoch}
		l.log.Takeovers = append(slices.Clone(l.log.Takeovers), takeover)
	}
}

// add logs the start or the end of an attempt.
func (l *attemptLog) add(a report.Attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !a.State.Ended() {
		l.log.Started++
	}
	l.log.Extend(wire.Log{Attempts: []report.Attempt{a}})
	l.entries++
}

// maxLoggedError bounds the text of a failure in the log.
const maxLoggedError = 500

// addEnd logs the outcome of an attempt.
func (l *attemptLog) addEnd(a report.Attempt, err error) {
	a.Ended = time.Now()
	failure, failed := errors.AsType[*task.Failure](err)
	switch {
	case err == nil:
		a.State, a.Fraction = report.Succeeded, 1
	case failed:
		a.State, a.Error = report.Failed, fmt.Sprintf("%.*s", maxLoggedError, failure.Message)
	default:
		a.State = report.Killed
	}
	l.add(a)
}

// since returns the news for a standby that has some entries, and how many it will then have.
func (l *attemptLog) since(entries int) (*wire.Log, int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.begun {
		return nil, entries
	}
	news := l.log
	news.Attempts = news.Attempts[max(len(news.Attempts)-(l.entries-entries), 0):]
	return &news, l.entries
}

// started counts the attempts of all terms.
func (l *attemptLog) started() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.log.Started
}

// addTo puts the earlier terms into the report of this one, and says why their tasks were run again.
func (l *attemptLog) addTo(rep *report.Report, now term.Term) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range rep.Attempts {
		rep.Attempts[i].Epoch = now.Epoch
	}
	if len(l.former) > 0 {
		rep.Attempts = slices.Concat(l.former, rep.Attempts)
		explainReruns(rep.Attempts)
	}
	rep.Takeovers = l.log.Takeovers
	rep.TotalAttempts = max(l.log.Started, len(rep.Attempts))
}

// explainReruns gives a reason to the attempts whose driver did not know that they were not the first.
func explainReruns(attempts []report.Attempt) {
	latest := map[string]report.Attempt{}
	for i := range attempts {
		a := &attempts[i]
		if earlier, ok := latest[a.Task]; ok {
			a.Reason = cmp.Or(a.Reason, reasonAfter(earlier, a))
		}
		latest[a.Task] = *a
	}
}

func reasonAfter(earlier report.Attempt, a *report.Attempt) string {
	switch {
	case earlier.Epoch == a.Epoch && earlier.Ended.After(a.Started):
		return "an earlier attempt is slow"
	case earlier.State == report.Succeeded:
		return fmt.Sprintf("its output on %s was lost", earlier.Node)
	case earlier.State == report.Failed:
		return earlier.ID + " failed"
	case earlier.Epoch == a.Epoch:
		return "node " + earlier.Node + " was lost"
	}
	return fmt.Sprintf("%s was lost with its coordinator", earlier.ID)
}
