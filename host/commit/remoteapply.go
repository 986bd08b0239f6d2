package commit

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"wasmr/internal/storage"
)

// apply does what a turn's commit record says, and closes the turn. It may be repeated, also by two
// callers at once.
func (l ledger) apply(ctx context.Context, t turn) error {
	job := t.commit.Job
	var left []storage.File
	listed := inBackground(func() (err error) { // meanwhile, to spare a round trip
		left, err = l.leftBy(ctx, t.number, job)
		return err
	})
	closeTurn := func() error {
		if err := listed.wait(ctx); err != nil {
			return err
		}
		return storage.Together(
			func() error { return l.store.Remove(ctx, left) },
			func() error {
				l.store.AbortUploads(ctx, l.jobDir(job))
				return nil
			},
		)
	}
	if t.claim == nil || t.commit.Void {
		return closeTurn()
	}
	if err := (remoteDir{l.store, l.dest, l.jobDir(job)}).apply(ctx, t.commit); err != nil {
		return err
	}
	_ = closeTurn() // the output is whole, and the next job clears the rest
	return nil
}

// remoteDir is a destination in a store, as a directory.
type remoteDir struct {
	store   storage.Store
	url     string
	uploads string // the job's directory in the ledger
}

func (d remoteDir) path() string { return d.url }

func (d remoteDir) apply(ctx context.Context, commit *record) error {
	if commit.Change.Table != nil {
		return addToTable(ctx, d, commit.Change)
	}
	return d.replace(ctx, commit)
}

// replace makes the new files all that the destination holds. Old data goes last, so that a commit
// that is held up leaves more than there should be, and not less.
func (d remoteDir) replace(ctx context.Context, commit *record) error {
	ch := commit.Change
	blockers, obsolete := splitBlockers(ch)
	return inTurn(
		func() error {
			if !slices.Contains(slices.Concat(ch.Obsolete, commit.obsoleteTrees), SuccessFile) {
				return nil
			}
			return d.remove(ctx, SuccessFile)
		},
		func() error { return d.removeBlockers(ctx, blockers) },
		func() error {
			return storage.ForEach(ctx, storage.RequestsAtOnce, commit.obsoleteTrees, func(ctx context.Context, name string) error {
				return d.store.RemoveAll(ctx, d.url+"/"+name)
			})
		},
		func() error {
			return storage.Together(
				func() error { return d.add(ctx, ch.Parts) },
				func() error { return d.write(ctx, ch.Schemas...) },
			)
		},
		func() error { return d.remove(ctx, obsolete...) },
		func() error { return d.write(ctx, successFile) },
	)
}

// splitBlockers picks out of a change's obsolete names those that must go first: a file where a
// directory is to be, or a directory where a file is to be. The others leave out SuccessFile.
func splitBlockers(ch *change) (blockers, others []string) {
	wanted := withParents(ch.newNames())
	for _, name := range ch.Obsolete {
		bare, isDir := strings.CutSuffix(name, "/")
		isUnderBlocker := slices.ContainsFunc(blockers, func(b string) bool { return strings.HasSuffix(b, "/") && strings.HasPrefix(name, b) })
		switch {
		case isUnderBlocker:
		case isDir && wanted[bare], !isDir && wanted[name+"/"]:
			blockers = append(blockers, name)
		case name != SuccessFile:
			others = append(others, name)
		}
	}
	return blockers, others
}

// withParents returns the set of the named files, and of their directories with a final slash.
func withParents(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
		for dir := path.Dir(name); dir != "." && !set[dir+"/"]; dir = path.Dir(dir) {
			set[dir+"/"] = true
		}
	}
	return set
}

// removeBlockers looks first, since on a second run the name may be that of what is new.
func (d remoteDir) removeBlockers(ctx context.Context, blockers []string) error {
	for _, name := range blockers {
		old := d.file(name)
		now, err := storage.Stat(ctx, old.Path)
		if err == nil && now.Dir == old.Dir {
			err = d.store.RemoveAll(ctx, old.Path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (d remoteDir) file(name string) storage.File {
	bare, isDir := strings.CutSuffix(name, "/")
	return storage.File{Path: d.url + "/" + bare, Dir: isDir}
}

func (d remoteDir) remove(ctx context.Context, names ...string) error {
	files := make([]storage.File, len(names))
	for i, name := range names {
		files[i] = d.file(name)
	}
	return d.store.Remove(ctx, files)
}

func (d remoteDir) write(ctx context.Context, groups ...smallFiles) error {
	for _, group := range groups {
		data := []byte(group.Text)
		err := storage.ForEach(ctx, storage.RequestsAtOnce, group.Names, func(ctx context.Context, name string) error {
			return d.store.Put(ctx, d.url+"/"+name, storage.Bytes(data))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (d remoteDir) add(ctx context.Context, parts []stagedPart) error {
	return storage.ForEach(ctx, storage.RequestsAtOnce, parts, d.promote)
}

// promote moves an upload into the output, unless someone else has.
func (d remoteDir) promote(ctx context.Context, part stagedPart) error {
	from, to := storage.File{Path: d.uploads + "/" + part.Staged, Size: part.Size}, d.url+"/"+part.Name
	err := d.store.Promote(ctx, from, to)
	if err == nil {
		return nil
	}
	_, fromErr := storage.Stat(ctx, from.Path)
	promoted, toErr := storage.Stat(ctx, to)
	if errors.Is(fromErr, fs.ErrNotExist) && toErr == nil && promoted.Size == part.Size {
		return nil
	}
	return err
}
