package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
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
	to, err := os.OpenFile(localPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return File{}, err
	}
	if f.Special && IsHTTP(f.Path) {
		f.Size, err = copyStream(ctx, to, f)
	} else {
		err = copyRanges(ctx, to, f, ranges)
	}
	if err := errors.Join(err, to.Close()); err != nil {
		_ = os.Remove(localPath)
		return File{}, err
	}
	return File{Path: localPath, Size: f.Size}, nil
}

func copyRanges(ctx context.Context, to *os.File, f File, ranges []Range) error {
	from, err := sourceOf(f.Path)
	if err != nil {
		return err
	}
	if len(ranges) == 0 {
		ranges = []Range{{0, f.Size}}
	}
	var chunks []Range
	for _, r := range ranges {
		chunks = append(chunks, r.cut(fetchChunk)...)
	}
	err = ForEach(ctx, fetchAtOnce, chunks, func(ctx context.Context, chunk Range) error {
		return from.download(ctx, f, chunk, io.NewOffsetWriter(to, chunk.Offset))
	})
	if err != nil {
		return err
	}
	return errors.Join(ctx.Err(), to.Truncate(f.Size))
}

func copyStream(ctx context.Context, to io.Writer, f File) (size int64, err error) {
	body, err := OpenStream(ctx, f)
	if err != nil {
		return 0, err
	}
	size, err = io.Copy(to, body)
	return size, webError("read", f.Path, errors.Join(err, body.Close()))
}

// cut divides a range into pieces of the given size, of which the last may be shorter.
func (r Range) cut(size int64) (pieces []Range) {
	end := r.Offset + r.Length
	for offset := r.Offset; offset < end; offset += size {
		pieces = append(pieces, Range{offset, min(end-offset, size)})
	}
	return pieces
}

// httpHeader is the range as HTTP's Range header gives it.
func (r Range) httpHeader() string { return fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1) }

// copyExactly copies n bytes to the start of to, through a buffer that stays in the processor's cache.
func copyExactly(ctx context.Context, to io.WriterAt, from io.Reader, n int64) error {
	buf := make([]byte, min(n, 256<<10))
	for done := int64(0); done < n && ctx.Err() == nil; done += int64(len(buf)) {
		buf = buf[:min(int64(len(buf)), n-done)]
		if _, err := io.ReadFull(from, buf); err != nil {
			return err
		}
		if _, err := to.WriteAt(buf, done); err != nil {
			return permanent{err}
		}
	}
	return ctx.Err()
}
