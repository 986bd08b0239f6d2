package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"wasmr/host/input"
	"wasmr/host/job"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// fetchesAtOnce hides a store's latency when a split holds many small files.
const fetchesAtOnce = 8

// FetchRemote copies the pieces that lie in S3 or HDFS into dir, and points spec at the copies.
func FetchRemote(ctx context.Context, spec *task.Spec, dir string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchesAtOnce)
	spec.Splits = slices.Clone(spec.Splits)
	for i := range spec.Splits {
		split := &spec.Splits[i]
		split.Pieces = slices.Clone(split.Pieces)
		for j := range split.Pieces {
			if piece := &split.Pieces[j]; storage.IsRemote(piece.File.Path) {
				in := spec.InputOf(*split)
				group.Go(func() error {
					input.Narrow(ctx, *in, piece)
					return fetchPiece(ctx, piece, filepath.Join(dir, fmt.Sprintf("piece-%d-%d", i, j)))
				})
			}
		}
	}
	return group.Wait()
}

func fetchPiece(ctx context.Context, piece *input.Piece, path string) (err error) {
	ranges := []storage.Range{{Offset: piece.Offset, Length: piece.Length}}
	if len(piece.Needs) > 0 {
		ranges = slices.Clone(piece.Needs)
		for i := range ranges {
			ranges[i].Offset += piece.Offset
		}
	}
	err = os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		piece.File, err = storage.Fetch(ctx, piece.File, ranges, path)
	}
	if err == nil {
		return nil
	}
	failure := job.IOFailure(fmt.Errorf("cannot read %s: %w", piece.Name, err))
	if errors.Is(err, fs.ErrNotExist) {
		failure.Cause = task.BadInput
	}
	return failure
}
