package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"wasmr/internal/storage"
)

// checkDest refuses a destination that may not be changed. An empty directory counts as none,
// since that is what a store's console makes when it is asked for a folder.
func (c *remoteCommitter) checkDest(ctx context.Context) error {
	var entries []storage.File
	err := storage.Together(
		func() error {
			dest, err := storage.Stat(ctx, c.dest)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err == nil && !dest.Dir:
				return errNotDir(c.dest)
			}
			return err
		},
		func() (err error) {
			entries, err = storage.ListPrefix(ctx, c.dest, "")
			return err
		},
	)
	switch {
	case err != nil || len(entries) == 0:
		return err
	case c.opts.Overwrite:
		for _, input := range c.opts.Inputs {
			if c.store.Holds(ctx, c.dest, input) {
				return errHoldsInput(c.dest, input)
			}
		}
	case c.opts.Grow == "":
		return errExists(c.dest)
	}
	return c.opts.checkIsOutput(c.dest, entries)
}

// plan returns the change that publishes parts in the destination as it now is.
func (c *remoteCommitter) plan(ctx context.Context, parts []stagedPart) (*change, error) {
	if c.opts.Grow != "" {
		return planTable(ctx, c.dest, c.opts, parts)
	}
	ch, err := newChange(c.opts.Spec, parts)
	if err != nil || !c.opts.Overwrite {
		return ch, err
	}
	wanted := withParents(ch.newNames())
	old, err := listTree(ctx, c.dest)
	for _, f := range old {
		name := strings.TrimPrefix(f.Path, c.dest+"/")
		if f.Dir {
			name += "/"
		}
		if !wanted[name] {
			ch.Obsolete = append(ch.Obsolete, name)
		}
	}
	if err == nil && !ch.staysInside() {
		err = fmt.Errorf(`%s holds a key with "." or ".." as one of its names: remove it yourself`, c.dest)
	}
	return ch, err
}

// checkUploads makes sure that a change can be applied, before it binds anyone.
func (c *remoteCommitter) checkUploads(ctx context.Context, parts []stagedPart) error {
	dir := c.jobDir(c.opts.Job)
	uploads, err := listTree(ctx, dir)
	if err != nil {
		return err
	}
	sizes := map[string]int64{}
	for _, f := range uploads {
		sizes[f.Path] = f.Size
	}
	for _, part := range parts {
		if size, found := sizes[dir+"/"+part.Staged]; !found || size != part.Size {
			return fmt.Errorf("the upload of %s, %s/%s, is missing or incomplete", part.Name, dir, part.Staged)
		}
	}
	return nil
}
