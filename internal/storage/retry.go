package storage

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net"
	"syscall"
	"time"
)

// permanent marks an error that trying again would not mend.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// outage marks an error of a service that is known to come back by itself, though slowly: one that
// is throttling requests, or failing over.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// backoff is a series of pauses that double up to a limit. Each is varied by up to half its length,
// so that clients that failed together do not come back together.
type backoff struct {
	next, longest time.Duration
	left          int
}

func (b *backoff) pause() (pause time.Duration, ok bool) {
	if b.left <= 0 {
		return 0, false
	}
	pause = b.next/2 + rand.N(b.next+1)
	b.next = min(2*b.next, b.longest)
	b.left--
	return pause, true
}

// retryPolicy counts outages apart from other faults, so that one lost connection in a long
// spell of throttling does not end the wait. A copy serves one operation.
type retryPolicy struct{ faults, outages backoff }

// usualRetries gives a fault about 8 seconds and an outage about 5 minutes.
var usualRetries = retryPolicy{
	faults:  backoff{next: 60 * time.Millisecond, longest: 4 * time.Second, left: 7},
	outages: backoff{next: 100 * time.Millisecond, longest: 5 * time.Second, left: 65},
}

// pauseAfter returns how long to wait before another try, or false if there is to be none.
func (p *retryPolicy) pauseAfter(err error) (time.Duration, bool) {
	lookUp, isLookUp := errors.AsType[*net.DNSError](err)
	if errors.As(err, &permanent{}) || isLookUp && lookUp.IsNotFound {
		return 0, false
	}
	for _, answer := range []error{ErrChanged, fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid, syscall.ENOTDIR} {
		if errors.Is(err, answer) {
			return 0, false
		}
	}
	if errors.As(err, &outage{}) {
		return p.outages.pause()
	}
	return p.faults.pause()
}

func (p retryPolicy) do(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		pause, again := p.pauseAfter(err)
		if !again {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
