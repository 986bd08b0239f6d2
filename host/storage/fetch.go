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
	fetchChunk  = 4 << 20
	fetchAtOnce = 4
)

// Fetch copies ranges of a file, or all of it if there are none, to a new local file, which workers
// can read without credentials. The copy is sparse and has every byte at its old offset, so it can
// stand in for f. The caller removes it.
func Fetch(ctx context.Context, f File, ranges []Range, localPath string) (_ File, err error) {
	from, err := Open(ctx, f)
	if err != nil {
		return File{}, err
	}
	to, err := os.OpenFile(localPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return File{}, errors.Join(err, from.Close())
	}
	if len(ranges) == 0 {
		ranges = []Range{{0, f.Size}}
	}
	if err := errors.Join(copyRanges(ctx, to, from, ranges), to.Truncate(f.Size), to.Close(), from.Close()); err != nil {
		_ = os.Remove(localPath)
		return File{}, err
	}
	return File{Path: localPath, Size: f.Size}, nil
}

func copyRanges(ctx context.Context, to io.WriterAt, from io.ReaderAt, ranges []Range) error {
	buffers := make(chan []byte, fetchAtOnce)
	for range fetchAtOnce {
		buffers <- nil
	}
	group, running := errgroup.WithContext(ctx)
	for _, r := range ranges {
		for offset, end := r.Offset, r.Offset+r.Length; offset < end && running.Err() == nil; offset += fetchChunk {
			buf, size := <-buffers, min(end-offset, fetchChunk)
			group.Go(func() error {
				if int64(len(buf)) < size {
					buf = make([]byte, size)
				}
				defer func() { buffers <- buf }()
				if n, err := from.ReadAt(buf[:size], offset); int64(n) < size {
					return err
				}
				_, err := to.WriteAt(buf[:size], offset)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
