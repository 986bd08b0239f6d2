package commit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"wasmr/internal/storage"
)

type move struct {
	from storage.File
	to   string
}

func (l ledger) moves(record *entry) (moves []move) {
	for _, a := range record.Winners {
		for _, f := range a.Files {
			moves = append(moves, move{storage.File{Path: l.upload(record.Job, a.ID, f.Name), Size: f.Size}, l.dest + "/" + f.Name})
		}
	}
	return moves
}

// carryOut does what a turn's commit record says. It may be repeated, also by two callers at once.
func (l ledger) carryOut(ctx context.Context, t turn) error {
	if t.claim != nil && !t.commit.Void {
		if err := l.publish(ctx, t.commit); err != nil {
			return err
		}
		_ = l.close(ctx, t.number, t.commit.Job) // the output is whole, and the next job clears the rest
		return nil
	}
	return l.close(ctx, t.number, t.commit.Job)
}

func (l ledger) publish(ctx context.Context, record *entry) error {
	remove := func(ctx context.Context, name string) error { return l.store.RemoveAll(ctx, l.dest+"/"+name) }
	if slices.Contains(record.Obsolete, SuccessFile) {
		if err := remove(ctx, SuccessFile); err != nil {
			return err
		}
	}
	others := slices.DeleteFunc(slices.Clone(record.Obsolete), func(name string) bool { return name == SuccessFile })
	if err := forEach(ctx, requestsAtOnce, others, remove); err != nil {
		return err
	}
	if err := forEach(ctx, requestsAtOnce, l.moves(record), l.promote); err != nil {
		return err
	}
	return l.store.Put(ctx, l.dest+"/"+SuccessFile, storage.Bytes(nil))
}

// promote moves an upload into the output, unless someone else has.
func (l ledger) promote(ctx context.Context, m move) error {
	err := l.store.Promote(ctx, m.from, m.to)
	if err == nil {
		return nil
	}
	_, fromErr := storage.Stat(ctx, m.from.Path)
	if to, toErr := storage.Stat(ctx, m.to); errors.Is(fromErr, fs.ErrNotExist) && toErr == nil && to.Size == m.from.Size {
		return nil
	}
	return err
}

func forEach[T any](ctx context.Context, atOnce int, items []T, do func(context.Context, T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error {
			if err := running.Err(); err != nil {
				return err
			}
			return do(running, item)
		})
	}
	return group.Wait()
}

// together spares round trips. It returns the error that the steps would give in turn.
func together(steps ...func() error) error {
	errs := make([]error, len(steps))
	var all sync.WaitGroup
	for i, step := range steps {
		all.Go(func() { errs[i] = step() })
	}
	all.Wait()
	return cmp.Or(errs...)
}
