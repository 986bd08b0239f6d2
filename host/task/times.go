package task

import "time"

// Times splits the time that an attempt ran.
type Times struct {
	Reading time.Duration // input files, and the records of earlier stages
	Guest   time.Duration // the program's own code, and its start-up
	Shuffle time.Duration // folding, sorting, spilling, merging and joining
	Writing time.Duration // part files, and records for later stages
}

// Add adds another attempt's times.
func (t *Times) Add(other Times) {
	t.Reading += other.Reading
	t.Guest += other.Guest
	t.Shuffle += other.Shuffle
	t.Writing += other.Writing
}

// stopwatch charges each moment to one of its times. It is switched for batches, never for records.
type stopwatch struct {
	times   Times
	current *time.Duration
	since   time.Time
}

func newStopwatch() *stopwatch {
	w := &stopwatch{since: time.Now()}
	w.current = &w.times.Reading
	return w
}

// switchTo returns the time that was being charged, so that `defer w.switchTo(w.switchTo(t))` charges a call to t.
func (w *stopwatch) switchTo(next *time.Duration) (previous *time.Duration) {
	now := time.Now()
	*w.current += now.Sub(w.since)
	previous, w.current, w.since = w.current, next, now
	return previous
}

// charging returns a sink whose calls are charged to t.
func (w *stopwatch) charging(t *time.Duration, emit sink) sink {
	return func(batch []byte) error {
		defer w.switchTo(w.switchTo(t))
		return emit(batch)
	}
}

func (w *stopwatch) read() Times {
	w.switchTo(w.current)
	return w.times
}
