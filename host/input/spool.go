package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"wasmr/internal/ospipe"
	"wasmr/internal/storage"
)

// A copy of a pipe is named spoolPrefix, a random part, "-", and the pipe's name, escaped.
const spoolPrefix = "wasmr-spool-"

func isSpool(f storage.File) bool { return strings.HasPrefix(filepath.Base(f.Path), spoolPrefix) }

// NameOf returns a file's name as messages and plugins see it.
func NameOf(f storage.File) string {
	if isSpool(f) {
		_, escaped, _ := strings.Cut(filepath.Base(f.Path)[len(spoolPrefix):], "-")
		if name, err := url.PathUnescape(escaped); err == nil && name != "" {
			return name
		}
	}
	return storage.Name(f.Path)
}

func createSpool(dir, pattern string) (*os.File, error) {
	if dir == "" {
		return nil, errors.New("there is no scratch directory to copy it to")
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, pattern)
}

// SpoolStdin copies r to a file in dir, whose pieces are named "stdin".
func SpoolStdin(ctx context.Context, r io.Reader, dir string) (storage.File, error) {
	return Limit{}.SpoolStdin(ctx, r, dir)
}

// Spool replaces each pipe among files with a copy in dir. A pipe can be read once and has no size,
// so this comes before Estimate and Plan.
func Spool(ctx context.Context, files []storage.File, dir string) ([]storage.File, error) {
	return Limit{}.Spool(ctx, files, dir)
}

// SpoolStdin is the function of that name, but stops at the limit.
func (l Limit) SpoolStdin(ctx context.Context, r io.Reader, dir string) (storage.File, error) {
	return l.spool(ctx, "stdin", dir, func(dst io.Writer) error {
		return copyPipe(dst, r)
	})
}

// Spool is the function of that name, but stops each pipe at the limit.
func (l Limit) Spool(ctx context.Context, files []storage.File, dir string) (_ []storage.File, err error) {
	if !slices.ContainsFunc(files, func(f storage.File) bool { return f.Special }) {
		return files, nil
	}
	files = slices.Clone(files)
	for i, f := range files {
		if !f.Special {
			continue
		}
		files[i], err = l.spool(ctx, storage.Name(f.Path), dir, func(dst io.Writer) error {
			src, err := openPipe(ctx, f)
			if err != nil {
				return err
			}
			return errors.Join(copyPipe(dst, src), src.Close())
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func copyPipe(dst io.Writer, src io.Reader) error {
	if pipe, ok := src.(*os.File); ok {
		ospipe.Widen(pipe, mib)
	}
	// Hiding the files' own ways to copy makes it use the buffer, which is larger than theirs.
	_, err := io.CopyBuffer(struct{ io.Writer }{dst}, struct{ io.Reader }{src}, make([]byte, 256<<10))
	return err
}

func openPipe(ctx context.Context, f storage.File) (io.ReadCloser, error) {
	if storage.IsRemote(f.Path) {
		return storage.OpenStream(ctx, f)
	}
	return os.Open(f.Path)
}

// spool runs fill on the side, because nothing interrupts a wait for a pipe's writer.
func (l Limit) spool(ctx context.Context, name, dir string, fill func(io.Writer) error) (storage.File, error) {
	const longest = 70 // escaped, it still fits a file's name
	dst, err := createSpool(dir, spoolPrefix+"*-"+url.PathEscape(name[max(0, len(name)-longest):]))
	if err != nil {
		return storage.File{}, fmt.Errorf("reading %s: %w", name, err)
	}
	if l.Records > 0 {
		err = l.copyHead(ctx, dst, fill)
	} else {
		err = copyAll(ctx, dst, fill)
	}
	if err != nil {
		return storage.File{}, errors.Join(fmt.Errorf("reading %s: %w", name, err), os.Remove(dst.Name()))
	}
	return storage.Stat(ctx, dst.Name())
}

// copyAll closes dst.
func copyAll(ctx context.Context, dst *os.File, fill func(io.Writer) error) error {
	done := make(chan error, 1)
	go func() { done <- fill(dst) }()
	select {
	case err := <-done:
		return errors.Join(err, dst.Close())
	case <-ctx.Done():
		go func() { _ = dst.Close() }() // it waits for a copy that is under way
		return ctx.Err()
	}
}
