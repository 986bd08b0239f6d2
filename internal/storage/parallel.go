package storage

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// RequestsAtOnce is how many small requests to have under way, to hide their round trips.
const RequestsAtOnce = 16

// ForEach calls do for each item, for a limited number at once, and stops at the first error.
func ForEach[T any](ctx context.Context, atOnce int, items []T, do func(context.Context, T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		if running.Err() != nil {
			return cmp.Or(group.Wait(), ctx.Err())
		}
		group.Go(func() error { return do(running, item) })
	}
	return group.Wait()
}

// Together makes requests at once, to spare round trips. Of their errors it returns the first in
// the order given.
func Together(requests ...func() error) error {
	errs := make([]error, len(requests))
	var all sync.WaitGroup
	for i, request := range requests {
		all.Go(func() { errs[i] = request() })
	}
	all.Wait()
	return cmp.Or(errs...)
}
