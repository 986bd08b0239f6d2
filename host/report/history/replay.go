package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"wasmr/host/input"
	"wasmr/host/task"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

// MaxCopiedBytes is the size of the largest side file that a replay keeps a copy of. A larger one
// must stay where it is, unchanged.
const MaxCopiedBytes = 64 << 20

const (
	replayFile  = "replay.msgpack"
	moduleFile  = "plugin.wasm"
	archiveFile = "files"
)

// Replay is all that is needed to run a failing record or group again.
type Replay struct {
	Settings
	Task   task.Spec
	Pinned []storage.File // side files that were not copied
}

// Settings is what the user chose for a job, as far as it bears on one record.
type Settings struct {
	Params      map[string]string
	Reading     map[string]input.Options
	TaskTimeout time.Duration
	Slots       int
	Memory      int64
}

func (s Store) replayDir(id string) string { return filepath.Join(s.jobDir(id), "replay") }

func saveReplay(dir string, failed task.Spec, settings Settings) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	r := Replay{Settings: settings, Task: failed}
	bundle := &r.Task.Program
	for name, file := range map[string]*storage.File{moduleFile: &bundle.Module.File, archiveFile: &bundle.Files.File} {
		if file.Path == "" {
			continue
		}
		if err := copyInto(dir, name, file); err != nil {
			return err
		}
	}
	r.Task.Sides = slices.Clone(r.Task.Sides)
	for i := range r.Task.Sides {
		side := &r.Task.Sides[i]
		if side.Broadcast {
			continue
		}
		file, err := storage.Stat(context.Background(), side.File.Path)
		if err != nil {
			return err
		}
		side.File = file
		if file.Size > MaxCopiedBytes {
			r.Pinned = append(r.Pinned, file)
		} else if err := copyInto(dir, fmt.Sprint("side-", i), &side.File); err != nil {
			return err
		}
	}
	encoded, err := encodeReplay(&r)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, replayFile), encoded, 0o600)
}

// copyInto copies a file into dir, and names it relative to that, so that a history can be moved.
func copyInto(dir, name string, file *storage.File) error {
	from, err := storage.Stat(context.Background(), file.Path)
	if err == nil {
		_, err = storage.Fetch(context.Background(), from, nil, filepath.Join(dir, name))
	}
	*file = storage.File{Path: name}
	return err
}

// Replay returns the saved failure of a job, with paths that are ready to use.
func (s Store) Replay(ctx context.Context, id string) (*Replay, error) {
	dir, err := filepath.Abs(s.replayDir(id))
	if err != nil {
		return nil, err
	}
	encoded, err := os.ReadFile(filepath.Join(dir, replayFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, usage.Errorf("job %s did not fail on a record or group, so there is nothing to replay", id)
	} else if err != nil {
		return nil, err
	}
	r, err := decodeReplay(encoded)
	if err != nil {
		return nil, fmt.Errorf("cannot read the saved record of job %s: %w", id, err)
	}
	for _, pinned := range r.Pinned {
		now, err := storage.Stat(ctx, pinned.Path)
		if err != nil || now.Portable() != pinned.Portable() {
			return nil, usage.Errorf("the side file %s has changed since job %s, and was too large to keep", pinned.Path, id)
		}
	}
	for file := range r.Task.SharedFiles {
		if !filepath.IsAbs(file.Path) {
			file.Path = filepath.Join(dir, file.Path)
		}
	}
	// What a job kept for its replay lies in dir too, wherever the history was then.
	for segment := range r.Task.AllSegments {
		segment.Path = filepath.Join(dir, filepath.Base(segment.Path))
	}
	for piece := range r.Task.Pieces {
		piece.File = storage.File{Path: filepath.Join(dir, filepath.Base(piece.File.Path))}
	}
	return r, nil
}
