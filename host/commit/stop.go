package commit

import (
	"context"
	"sync"
	"time"
)

// background is work that goes on whether or not anyone waits for it.
type background struct {
	done chan struct{}
	err  error
}

func inBackground(work func() error) *background {
	b := &background{done: make(chan struct{})}
	go func() {
		defer close(b.done)
		b.err = work()
	}()
	return b
}

func (b *background) wait(ctx context.Context) error {
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// overtime is the time that a committer may still take once its job has been told to stop.
// All that it does from then on shares the one allowance.
type overtime struct {
	job       context.Context // as Begin got it
	allowance time.Duration   // 0 for no limit

	start    sync.Once
	deadline time.Time
}

// after returns a context that outlasts ctx by what is left of the allowance.
func (o *overtime) after(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	if o.allowance == 0 {
		return longer, cancel
	}
	unregister := context.AfterFunc(ctx, func() {
		o.start.Do(func() { o.deadline = time.Now().Add(o.allowance) })
		time.AfterFunc(time.Until(o.deadline), cancel)
	})
	return longer, func() {
		unregister()
		cancel()
	}
}

// cleanUp runs work, but waits for it only until the allowance is spent. What is left then is no error.
func (o *overtime) cleanUp(work func(context.Context) error) error {
	ctx, cancel := o.after(o.job)
	defer cancel()
	err := inBackground(func() error { return work(ctx) }).wait(ctx)
	if ctx.Err() != nil {
		return nil
	}
	return err
}
