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
	"strings"
)

// A batch puts files in and under a directory, and then syncs all that it touched together.
type batch struct {
	c     *localCommitter
	root  string
	dirs  map[string]bool // those that are known to exist
	files []string        // those that are not synced yet

	listed  map[string]bool // directories whose entries are in spelled
	spelled map[string]bool
}

func (c *localCommitter) newBatch(root string) *batch {
	return &batch{c: c, root: root, dirs: map[string]bool{root: true}, listed: map[string]bool{}, spelled: map[string]bool{}}
}

// prepare returns the path of a file, and makes its directory.
func (b *batch) prepare(ctx context.Context, name string) (string, error) {
	path := filepath.Join(b.root, name)
	return path, errors.Join(ctx.Err(), b.makeDir(filepath.Dir(path)))
}

func (b *batch) makeDir(dir string) error {
	if b.dirs[dir] {
		return nil
	}
	if err := b.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	err := os.Mkdir(dir, 0o777)
	if errors.Is(err, fs.ErrExist) {
		err = b.checkSpelling(dir)
	}
	if err != nil {
		return err
	}
	b.dirs[dir] = true
	return nil
}

// checkSpelling refuses a directory that exists only under another spelling. Where the file system
// ignores case, the rows of k=a would otherwise join those of k=A, or replace them.
func (b *batch) checkSpelling(dir string) error {
	parent := filepath.Dir(dir)
	if !b.listed[parent] {
		entries, err := os.ReadDir(parent)
		if err != nil {
			return err
		}
		b.listed[parent] = true
		for _, entry := range entries {
			b.spelled[filepath.Join(parent, entry.Name())] = true
		}
	}
	if !b.spelled[dir] {
		name := strings.TrimPrefix(dir, b.root+"/")
		return fmt.Errorf("this file system takes %s for another directory whose name differs only in case", name)
	}
	return nil
}

func (b *batch) move(ctx context.Context, parts []stagedPart) error {
	b.c.mu.Lock()
	areSynced := b.c.files <= maxSyncs
	b.c.mu.Unlock()
	for _, part := range parts {
		path, err := b.prepare(ctx, part.Name)
		if err != nil {
			return err
		}
		if err := renameIfAbsent(filepath.Join(b.c.staging, part.Staged), path); err != nil {
			return fmt.Errorf("moving %s into place: %w", part.Name, err)
		}
		if !areSynced {
			b.files = append(b.files, path)
		}
	}
	return nil
}

// create writes files where no reader can see them yet.
func (b *batch) create(ctx context.Context, groups []smallFiles) error {
	for _, group := range groups {
		for _, name := range group.Names {
			path, err := b.prepare(ctx, name)
			if err != nil {
				return err
			}
			if err := os.WriteFile(path, []byte(group.Text), 0o666); err != nil {
				return err
			}
			b.files = append(b.files, path)
		}
	}
	return nil
}

func (b *batch) sync(ctx context.Context) error {
	return errors.Join(b.c.syncAll(ctx, slices.AppendSeq(b.files, maps.Keys(b.dirs))), ctx.Err())
}
