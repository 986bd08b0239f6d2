package storage

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sync/errgroup"
)

// A store sends one stream slower than a link can carry, so Fetch asks for several chunks at once.
const (
	fetchChunk  = 16 << 20
	fetchAtOnce = 4
)

// Fetch copies ranges of a file, or all of it if there are none, to a new local file, which workers
// can read without credentials. The copy is sparse and has every byte at its old offset, so it can
// stand in for f. The caller removes it.
func Fetch(ctx context.Context, f File, ranges []Range, localPath string) (File, error) {
	from, err := sourceOf(f.Path)
	if err != nil {
		return File{}, err
	}
	to, err := os.OpenFile(localPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return File{}, err
	}
	if len(ranges) == 0 {
		ranges = []Range{{0, f.Size}}
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(fetchAtOnce)
	for _, r := range ranges {
		for offset, end := r.Offset, r.Offset+r.Length; offset < end && running.Err() == nil; offset += fetchChunk {
			group.Go(func() error {
				return from.download(running, f, Range{offset, min(end-offset, fetchChunk)}, io.NewOffsetWriter(to, offset))
			})
		}
	}
	if err = group.Wait(); err == nil {
		err = errors.Join(ctx.Err(), to.Truncate(f.Size))
	}
	if err = errors.Join(err, to.Close()); err != nil {
		_ = os.Remove(localPath)
		return File{}, err
	}
	return File{Path: localPath, Size: f.Size}, nil
}

// copyExactly copies n bytes to the start of to, through a buffer that stays in the processor's cache.
func copyExactly(ctx context.Context, to io.WriterAt, from io.Reader, n int64) error {
	buf := make([]byte, min(n, 256<<10))
	for done := int64(0); done < n && ctx.Err() == nil; done += int64(len(buf)) {
		buf = buf[:min(int64(len(buf)), n-done)]
		if _, err := io.ReadFull(from, buf); err != nil {
			return err
		}
		if _, err := to.WriteAt(buf, done); err != nil {
			return hopeless{err}
		}
	}
	return ctx.Err()
}
