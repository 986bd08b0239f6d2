package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/host/job"
	"wasmr/host/task"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

// MaxCopiedBytes is the size of the largest side file that a replay keeps a copy of. A larger one
// must stay where it is, unchanged.
const MaxCopiedBytes = 64 << 20

const (
	replayFile = "replay.msgpack"
	moduleFile = "plugin.wasm"
)

// Replay is all that is needed to run a failing record or group again.
type Replay struct {
	Version int
	Job     job.Spec // only what bears on one record
	Task    task.Spec
	Pinned  []storage.File // side files that were not copied
}

func (s Store) replayDir(id string) string { return filepath.Join(s.jobDir(id), "replay") }

func saveReplay(dir string, failed task.Spec, spec job.Spec) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	r := Replay{Version: formatVersion, Task: failed, Job: job.Spec{
		Params: spec.Params, InputFormat: spec.InputFormat, Delimiter: spec.Delimiter, Separator: spec.Separator,
		SkipRows: spec.SkipRows, Encoding: spec.Encoding, NoHeader: spec.NoHeader, DecimalMark: spec.DecimalMark,
		Tuning: job.Tuning{TaskTimeout: spec.TaskTimeout}, Machine: job.Machine{Slots: spec.Slots, Memory: spec.Memory},
	}}
	if err := copyFile(filepath.Join(dir, moduleFile), r.Task.Program.Module.File.Path); err != nil {
		return err
	}
	r.Task.Program.Module.File.Path = moduleFile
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
		if side.File.Path = file.Path; file.Size > MaxCopiedBytes {
			r.Pinned = append(r.Pinned, file)
			continue
		}
		side.File.Path = fmt.Sprint("side-", i)
		if err := copyFile(filepath.Join(dir, side.File.Path), file.Path); err != nil {
			return err
		}
	}
	encoded, err := msgpack.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, replayFile), encoded, 0o600)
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
	var r Replay
	if err := msgpack.Unmarshal(encoded, &r); err != nil {
		return nil, fmt.Errorf("the saved record of job %s is damaged: %w", id, err)
	}
	if err := checkVersion(id, r.Version); err != nil {
		return nil, err
	}
	for _, pinned := range r.Pinned {
		if now, err := storage.Stat(ctx, pinned.Path); err != nil || now != pinned {
			return nil, usage.Errorf("the side file %s has changed since job %s, and was too large to keep", pinned.Path, id)
		}
	}
	r.Task.Program.Module.File.Path = filepath.Join(dir, r.Task.Program.Module.File.Path)
	for i := range r.Task.Sides {
		if side := &r.Task.Sides[i]; !side.Broadcast && !filepath.IsAbs(side.File.Path) {
			side.File.Path = filepath.Join(dir, side.File.Path)
		}
	}
	return &r, nil
}

func copyFile(to, from string) error {
	file, err := storage.Stat(context.Background(), from)
	if err == nil {
		_, err = storage.Fetch(context.Background(), file, nil, to)
	}
	return err
}
