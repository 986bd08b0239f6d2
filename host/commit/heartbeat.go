package commit

import (
	"context"
	"time"

	"wasmr/host/commit/staging"
	"wasmr/internal/storage"
)

// A job that is watched for a whole lease, and is silent, is taken for dead. Only the watcher's
// clock counts. A mistake, as after a long stall, fails that job but cannot mix outputs.
var (
	heartbeatEvery = 3 * time.Second
	lease          = 20 * time.Second
)

func (l ledger) heartbeatURL(job string) string { return l.jobDir(job) + "/alive" }

// beat shows that a job is alive, until stop is called.
func (l ledger) beat(job string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	quit, done := make(chan struct{}), make(chan struct{})
	ticker := time.NewTicker(heartbeatEvery)
	go func() {
		defer close(done)
		defer ticker.Stop()
		for {
			select {
			case <-quit:
				return
			case <-ticker.C:
				_ = l.store.Put(ctx, l.heartbeatURL(job), storage.Bytes(record{Job: job}.encode()))
			}
		}
	}()
	return func() {
		close(quit)
		// A beat that is cut off could land after the job's directory has been removed.
		defer time.AfterFunc(500*time.Millisecond, cancel).Stop()
		<-done
		cancel()
	}
}

// isAlive watches the job of an open turn until its heartbeat changes, it decides, or its lease ends.
// Time spent waiting for the store does not count, since the job's heartbeat would be held up too.
func (l ledger) isAlive(ctx context.Context, t turn) (bool, error) {
	pause := heartbeatEvery / 6
	var first *record
	for watched := time.Duration(0); watched <= lease; watched += pause {
		beat, err := readRecord(ctx, l.heartbeatURL(t.claim.Job))
		if err != nil {
			return false, err
		}
		if watched == 0 {
			first = beat
		}
		if beat != nil && (first == nil || !beat.Time.Equal(first.Time)) {
			return true, nil
		}
		decision, err := readRecord(ctx, l.dir.RecordURL(staging.Commit, t.number))
		if decision != nil || err != nil {
			return false, err
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(pause):
		}
	}
	return false, nil
}
