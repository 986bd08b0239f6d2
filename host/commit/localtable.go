package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"wasmr/host/commit/journal"
)

func (c *localCommitter) commitToTable(ctx context.Context, parts []stagedPart) error {
	exists, err := c.checkDest(ctx)
	if err != nil {
		return err
	}
	ch, err := planTable(ctx, c.dest, c.opts, parts)
	if err != nil {
		return err
	}
	if !exists {
		return c.commitWhole(ctx, nil, ch.Parts, append(ch.Schemas, ch.mark()))
	}
	if err := addToTable(ctx, localTable{c}, ch); err != nil {
		return c.settle(ctx, ch.Table.Number, err)
	}
	c.opts.notify(ch.Table.Note)
	return nil
}

// settle undoes or finishes a commit that has failed or was cancelled. It returns nil if it is finished.
func (c *localCommitter) settle(ctx context.Context, number int, cause error) error {
	ctx, cancel := c.overtime.after(ctx)
	defer cancel()
	state, err := journal.Read(ctx, c.dest)
	if err != nil {
		return errors.Join(cause, err)
	}
	_, isCommitted := state.Find(number)
	err = mend(ctx, localTable{c})
	switch {
	case err == nil && isCommitted:
		return nil
	case err == nil:
		return cause
	case isCommitted:
		return fmt.Errorf("its files are in the table, but those that they replace stay hidden there until the next job adds to it: %w", err)
	}
	return fmt.Errorf("%w; some of its files stay hidden in the table until the next job adds to it", cause)
}

// localTable is the destination as a directory.
type localTable struct{ *localCommitter }

func (t localTable) path() string { return t.dest }

// write stages the files and syncs them, so that even a power cut leaves none cut short.
func (t localTable) write(ctx context.Context, groups ...smallFiles) error {
	var names []string
	staged := t.newBatch(t.staging)
	stagedName := func(i int) string { return fmt.Sprint("small-", i) }
	for _, group := range groups {
		for _, name := range group.Names {
			if err := staged.create(ctx, []smallFiles{smallFile(stagedName(len(names)), []byte(group.Text))}); err != nil {
				return err
			}
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	if err := t.syncAll(ctx, staged.files); err != nil {
		return err
	}
	batch := t.newBatch(t.dest)
	for i, name := range names {
		path, err := batch.prepare(ctx, name)
		if err != nil {
			return err
		}
		if err := os.Rename(staged.files[i], path); err != nil {
			return err
		}
	}
	return batch.sync(ctx)
}

func (t localTable) add(ctx context.Context, parts []stagedPart) error {
	batch := t.newBatch(t.dest)
	if err := batch.move(ctx, parts); err != nil {
		return err
	}
	return batch.sync(ctx)
}

// remove also removes the directories that it leaves empty.
func (t localTable) remove(ctx context.Context, names ...string) error {
	changed := map[string]bool{}
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		path := filepath.Join(t.dest, name)
		err := os.Remove(path)
		if errors.Is(err, syscall.ENOTDIR) {
			continue // it was never added, for a file stood where its directory should be
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		dir := filepath.Dir(path)
		for dir != t.dest && removeIfEmpty(dir) {
			delete(changed, dir)
			dir = filepath.Dir(dir)
		}
		changed[dir] = true
	}
	return t.syncAll(ctx, slices.Collect(maps.Keys(changed)))
}

func removeIfEmpty(dir string) (isGone bool) {
	err := syscall.Rmdir(dir)
	return err == nil || errors.Is(err, fs.ErrNotExist)
}
