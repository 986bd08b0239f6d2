package local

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
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// keepReplay copies those of a replay's files that lie in scratch space to the replay directory.
func (s *Session) keepReplay(replay *task.Spec) error {
	count := 0
	keep := func(path *string) error {
		if !strings.HasPrefix(*path, s.loaded.scratch.Root) {
			return nil
		}
		if s.replayDir == "" {
			return errors.New("no directory for replays")
		}
		count++
		kept, err := filepath.Abs(filepath.Join(s.replayDir, fmt.Sprint("kept-", count)))
		file, errStat := storage.Stat(context.Background(), *path)
		if err = errors.Join(err, errStat, os.MkdirAll(s.replayDir, 0o700)); err == nil && os.Link(*path, kept) != nil {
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
