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

	"wasmr/internal/storage"
)

// A copy of a pipe is named spoolPrefix, a random part, "-", and the pipe's name, escaped.
const spoolPrefix = "wasmr-spool-"

// NameOf returns a file's name as messages and plugins see it.
func NameOf(f storage.File) string {
	if rest, ok := strings.CutPrefix(filepath.Base(f.Path), spoolPrefix); ok {
		_, escaped, _ := strings.Cut(rest, "-")
		if name, err := url.PathUnescape(escaped); err == nil && name != "" {
			return name
		}
	}
	return f.Path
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
	return spool(ctx, "stdin", dir, func(dst *os.File) error {
		_, err := io.Copy(dst, r)
		return err
	})
}

// Spool replaces each pipe among files with a copy in dir. A pipe can be read once and has no size,
// so this comes before Estimate and Plan.
func Spool(ctx context.Context, files []storage.File, dir string) (_ []storage.File, err error) {
	files = slices.Clone(files)
	for i, f := range files {
		if !f.Special {
			continue
		}
		files[i], err = spool(ctx, f.Path, dir, func(dst *os.File) error {
			src, err := os.Open(f.Path)
			if err != nil {
				return err
			}
			_, err = io.Copy(dst, src)
			return errors.Join(err, src.Close())
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// spool runs fill on the side, because nothing interrupts a wait for a pipe's writer.
func spool(ctx context.Context, name, dir string, fill func(*os.File) error) (storage.File, error) {
	const longest = 70 // escaped, it still fits a file's name
	dst, err := createSpool(dir, spoolPrefix+"*-"+url.PathEscape(name[max(0, len(name)-longest):]))
	if err != nil {
		return storage.File{}, fmt.Errorf("reading %s: %w", name, err)
	}
	done := make(chan error, 1)
	go func() { done <- fill(dst) }()
	select {
	case err = <-done:
		err = errors.Join(err, dst.Close())
	case <-ctx.Done():
		err = ctx.Err()
		go func() { _ = dst.Close() }() // it waits for a copy that is under way
	}
	if err != nil {
		return storage.File{}, errors.Join(fmt.Errorf("reading %s: %w", name, err), os.Remove(dst.Name()))
	}
	return storage.Stat(ctx, dst.Name())
}
