package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"wasmr/internal/storage"
)

// survey refuses a destination that may not be replaced. Otherwise it lists what must be removed
// for the winners' files to be all that is there.
func (c *remoteCommitter) survey(ctx context.Context, winners []Attempt) (obsolete []string, err error) {
	dest, err := storage.Stat(ctx, c.dest)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !dest.Dir:
		return nil, errNotDir(c.dest)
	case !c.opts.Overwrite:
		return nil, errExists(c.dest)
	}
	for _, input := range c.opts.Inputs {
		if c.store.Holds(ctx, c.dest, input) {
			return nil, errHoldsInput(c.dest, input)
		}
	}
	type node struct {
		name string
		dir  bool
	}
	wanted := map[node]bool{}
	for _, a := range winners {
		for _, f := range a.Files {
			for n := (node{name: f.Name}); n.name != "."; n = (node{path.Dir(n.name), true}) {
				wanted[n] = true
			}
		}
	}
	empty := true
	err = storage.Walk(ctx, c.dest+"/", func(f storage.File) error {
		empty = false
		name := strings.TrimPrefix(f.Path, c.dest+"/")
		if wanted[node{name, f.Dir}] {
			return nil
		}
		obsolete = append(obsolete, name)
		return storage.SkipDir
	})
	if err == nil && !empty && !slices.Contains(obsolete, SuccessFile) {
		err = errNotOutput(c.dest)
	}
	return obsolete, err
}

// checkUploads makes sure that a record can be carried out, before it binds anyone.
func (c *remoteCommitter) checkUploads(ctx context.Context, record *entry) error {
	if !record.staysInside() {
		return errors.New("an attempt lists a file outside the output")
	}
	if err := checkDistinct(record.Winners); err != nil || len(record.Winners) == 0 {
		return err
	}
	sizes := map[string]int64{}
	err := storage.Walk(ctx, c.jobDir(record.Job)+"/", func(f storage.File) error {
		sizes[f.Path] = f.Size
		return nil
	})
	for _, m := range c.moves(record) {
		if size, found := sizes[m.from.Path]; err == nil && (!found || size != m.from.Size) {
			return fmt.Errorf("the upload %s is missing or incomplete", m.from.Path)
		}
	}
	return err
}
