package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"wasmr/internal/storage"
)

// maxListings ends the wait for a table that is committed to faster than it can be listed.
const maxListings = 10

// List returns the files that list gives, less those that an unfinished commit hides. It calls list
// again if a commit may have come while it ran. It refuses an output that is half replaced.
func List(ctx context.Context, list func() ([]storage.File, error)) ([]storage.File, error) {
	var before map[string]*view
	for range maxListings {
		files, err := list()
		if err == nil {
			err = refuseMixed(ctx, files)
		}
		if err != nil {
			return nil, err
		}
		views, err := viewTables(ctx, files)
		if err != nil || len(views) == 0 {
			return files, err
		}
		isSettled := true
		for table, v := range views {
			// The listing is good if it has all of the last commit, or if that came before it began.
			cameBefore := before[table] != nil && before[table].last == v.last
			isSettled = isSettled && !v.isOutdated && (v.hasAllOfLast || cameBefore)
		}
		if isSettled {
			return withoutHidden(files, views), nil
		}
		before = views
	}
	return nil, errors.New("the table changed each time that it was listed")
}

// view is what a table's journal says about one listing.
type view struct {
	listed       map[int]int // how many files the listing has of each commit
	hidden       []string    // paths
	last         Commit
	hasAllOfLast bool
	isOutdated   bool // a commit ended while its record was being read
}

// viewTables reads the journal of each table that a listing has tagged files of.
func viewTables(ctx context.Context, files []storage.File) (map[string]*view, error) {
	views := map[string]*view{}
	for _, f := range files {
		number, table := ParseTag(f.Path)
		if number == 0 || storage.IsHTTP(f.Path) {
			continue
		}
		if views[table] == nil {
			views[table] = &view{listed: map[int]int{}}
		}
		views[table].listed[number]++
	}
	err := storage.ForEach(ctx, storage.RequestsAtOnce, slices.Collect(maps.Keys(views)), func(ctx context.Context, table string) error {
		err := views[table].read(ctx, table)
		if err != nil {
			return fmt.Errorf("cannot tell which files of %s are committed: %w", table, err)
		}
		return nil
	})
	return views, err
}

func (v *view) read(ctx context.Context, table string) error {
	state, err := Read(ctx, table)
	if err != nil {
		return err
	}
	for _, number := range state.Pending {
		pending, err := ReadPending(ctx, table, number)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged) {
			v.isOutdated = true
			return nil
		}
		if err != nil {
			return err
		}
		names := pending.Added
		if _, isCommitted := state.Find(number); isCommitted {
			names = pending.Removed
		}
		for _, name := range names {
			v.hidden = append(v.hidden, table+"/"+name)
		}
	}
	v.last = state.Last()
	if v.last.Number == 0 {
		v.hasAllOfLast = true
		return nil
	}
	file := table + "/" + v.last.markName()
	data, err := storage.ReadFile(ctx, file)
	if err != nil {
		return err
	}
	var m mark
	if json.Unmarshal(data, &m) != nil || m.Version != version {
		return errUnreadable(file)
	}
	v.hasAllOfLast = v.listed[v.last.Number] == m.Files
	return nil
}

func withoutHidden(files []storage.File, views map[string]*view) []storage.File {
	hidden := map[string]bool{}
	for _, v := range views {
		for _, path := range v.hidden {
			hidden[path] = true
		}
	}
	return slices.DeleteFunc(files, func(f storage.File) bool { return hidden[f.Path] })
}
