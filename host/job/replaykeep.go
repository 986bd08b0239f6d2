package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/report"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

func replaySpec(failed *task.Spec, c *task.Case) *task.Spec {
	if c == nil || failed.Program.Traits.NoReplay {
		return nil
	}
	spec := *failed
	spec.Kind, spec.Case, spec.Segments = task.Replay, c, nil
	if len(c.Batch) > 0 { // without one, the record must be read again
		spec.Splits = nil
	}
	spec.SkipBad, spec.Limit, spec.ScratchDir, spec.OutputDir = 0, 0, "", ""
	return &spec
}

// KeepReplay moves what a failure's replay needs out of the scratch directory, or else drops the replay.
func (s *Session) KeepReplay(f *report.Failure) {
	if f != nil && f.Replay != nil && s.keepSides(f.Replay) != nil {
		f.Replay = nil
	}
}

func (s *Session) keepSides(replay *task.Spec) error {
	count := 0
	keep := func(path *string) error {
		if !strings.HasPrefix(*path, s.scratch.Root) {
			return nil
		}
		if s.spec.ReplayDir == "" {
			return errors.New("no directory for replays")
		}
		count++
		kept, err := filepath.Abs(filepath.Join(s.spec.ReplayDir, fmt.Sprint("kept-", count)))
		file, errStat := storage.Stat(context.Background(), *path)
		if err = errors.Join(err, errStat, os.MkdirAll(s.spec.ReplayDir, 0o700)); err == nil && os.Link(*path, kept) != nil {
			_, err = storage.Fetch(context.Background(), file, nil, kept)
		}
		*path = kept
		return err
	}
	err := keepPiped(replay, keep)
	for i := range replay.Sides {
		side := &replay.Sides[i]
		err = cmp.Or(err, keep(&side.File.Path))
		var from, to string
		for j := range side.Segments {
			if path := side.Segments[j].Path; path != from {
				from, to = path, path
				err = cmp.Or(err, keep(&to))
			}
			side.Segments[j].Path = to
		}
	}
	return err
}

// keepPiped reduces a replay's splits to the copy of a pipe that its record came from, if it came
// from one. Any other file can be read again by its name.
func keepPiped(replay *task.Spec, keep func(path *string) error) error {
	splits := replay.Splits
	replay.Splits = nil
	for _, split := range splits {
		for _, piece := range split.Pieces {
			if piece.Name != replay.Case.File || piece.Name == piece.File.Path || input.NameOf(piece.File) != piece.Name {
				continue
			}
			if piece.File.Size > abi.MaxRecord {
				return errors.New("the piped input is too large to keep")
			}
			err := keep(&piece.File.Path)
			replay.Splits = []task.Split{{Pieces: []input.Piece{piece}}}
			return err
		}
	}
	return nil
}
