// Package storage reads and writes the places where lasting data lives: local disks and remote stores.
package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// ErrChanged says that a file is no longer what its listing saw.
var ErrChanged = errors.New("changed while the job was running")

// SkipDir, returned by Walk's callback for a directory, leaves out what it holds.
var SkipDir = fs.SkipDir

// File is a file as a listing saw it. A job fails if an input differs from this when it is read.
type File struct {
	Path    string // an absolute local path, or a URL
	Size    int64
	Version string // differs once the file is rewritten; if empty, the file is not checked
	Dir     bool
	Special bool // a pipe, a device, a dangling link or the like: it has no size

	// Arriving says that another process is still writing this local file, from start to end, and
	// may not have made it yet. Reads wait for their bytes.
	Arriving bool `json:",omitempty" msgpack:",omitempty"`
}

// Range is a span of bytes in a file.
type Range struct{ Offset, Length int64 }

// Reader reads one version of a file. It is safe for concurrent use.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// source is a kind of place that files can be read from.
type source interface {
	stat(ctx context.Context, path string) (File, error)
	// list returns the entries of a directory whose names start with prefix, sorted by name.
	list(ctx context.Context, dir, prefix string) ([]File, error)
	// walk visits what list returns and all below it. If dir is a file or is missing, it visits
	// nothing, and may fail with fs.ErrNotExist or syscall.ENOTDIR.
	walk(ctx context.Context, dir, prefix string, visit func(File) error) error
	// download copies a range of the version that f names to the start of to.
	download(ctx context.Context, f File, r Range, to io.WriterAt) error
	hosts(ctx context.Context, f File, r Range) []string
}

// IsRemote reports whether path is a URL and not a local path.
func IsRemote(path string) bool {
	scheme, _, found := strings.Cut(path, "://")
	return found && scheme != "" && !strings.Contains(scheme, "/")
}

func sourceOf(path string) (source, error) {
	switch {
	case IsHTTP(path):
		return web{}, nil
	case IsRemote(path):
		return Connect(path)
	}
	return local{}, nil
}

// Stat describes a file or directory, following symbolic links. A local path is made absolute.
// The error for a missing one matches fs.ErrNotExist.
func Stat(ctx context.Context, path string) (File, error) {
	s, err := sourceOf(path)
	if err != nil {
		return File{}, err
	}
	return s.stat(ctx, path)
}

// List returns the files and directories directly in dir, sorted by name.
func List(ctx context.Context, dir string) ([]File, error) {
	s, err := sourceOf(dir)
	if err != nil {
		return nil, err
	}
	return s.list(ctx, dir, "")
}

// ListPrefix is List for only the names that start with prefix, which S3 finds without listing the
// others. If dir is missing or is a file, there are none.
func ListPrefix(ctx context.Context, dir, prefix string) ([]File, error) {
	s, err := sourceOf(dir)
	if err != nil {
		return nil, err
	}
	files, err := s.list(ctx, dir, prefix)
	if isNoDirectory(err) {
		return nil, nil
	}
	return files, err
}

func isNoDirectory(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Walk visits everything below root, depth first and sorted by name, or root alone if it is a
// file. A directory is visited before what it holds, and the root directory is not visited.
// Symbolic links are followed, except one to a directory that Walk is already inside.
func Walk(ctx context.Context, root string, visit func(File) error) error {
	found := false
	err := WalkPrefix(ctx, root, "", func(f File) error {
		found = true
		return visit(f)
	})
	if found || err != nil {
		return err
	}
	f, err := Stat(ctx, root)
	if err != nil || f.Dir {
		return err
	}
	return visit(f)
}

// WalkPrefix visits what ListPrefix returns and all below it, as Walk does.
func WalkPrefix(ctx context.Context, dir, prefix string, visit func(File) error) error {
	s, err := sourceOf(dir)
	if err != nil {
		return err
	}
	found := false
	err = s.walk(ctx, dir, prefix, func(f File) error {
		found = true
		return visit(f)
	})
	if !found && isNoDirectory(err) {
		return nil
	}
	return err
}

// Open opens the version of a file that f names. Open, a read or Close fails with ErrChanged if
// the file differs, so a caller must check Close before it trusts what it read.
func Open(ctx context.Context, f File) (Reader, error) {
	if f.Arriving {
		return &arrivingReader{ctx: ctx, file: f}, nil
	}
	if !IsRemote(f.Path) {
		return openLocal(f)
	}
	if f.Special {
		return nil, fmt.Errorf("cannot read %s by ranges, since its server sends none", Name(f.Path))
	}
	from, err := sourceOf(f.Path)
	if err != nil {
		return nil, err
	}
	return &remoteReader{ctx: ctx, from: from, file: f}, nil
}

// ReadFile returns all of a small file.
func ReadFile(ctx context.Context, path string) ([]byte, error) {
	if !IsRemote(path) {
		return os.ReadFile(path)
	}
	if IsHTTP(path) {
		var data bytes.Buffer
		_, err := copyStream(ctx, &data, File{Path: path})
		return data.Bytes(), err
	}
	s, err := sourceOf(path)
	if err != nil {
		return nil, err
	}
	if bucket, isS3 := s.(*s3Store); isS3 {
		return bucket.readFile(ctx, path) // in one request
	}
	f, err := s.stat(ctx, path)
	if err != nil {
		return nil, err
	}
	return readRange(ctx, s, f, Range{0, f.Size})
}

// Hosts names the machines that hold a range of a file, those with most of it first. It is a hint,
// and empty where the store does not say.
func Hosts(ctx context.Context, f File, r Range) []string {
	s, err := sourceOf(f.Path)
	if err != nil {
		return nil
	}
	return s.hosts(ctx, f, r)
}
