package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type local struct{}

func localFile(path string, info fs.FileInfo) File {
	if info.IsDir() {
		return File{Path: path, Dir: true}
	}
	return File{
		Path:    path,
		Size:    info.Size(),
		Version: localVersion(info),
		Special: !info.Mode().IsRegular(),
	}
}

func (local) stat(_ context.Context, path string) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	path, err = filepath.Abs(path)
	return localFile(path, info), err
}

func (local) list(_ context.Context, dir, prefix string) ([]File, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), prefix) })
	files := make([]File, len(entries))
	for i, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			// A dangling link matters only if the caller wants this name.
			files[i] = File{Path: path, Special: true}
			continue
		}
		files[i] = localFile(path, info)
	}
	return files, nil
}

func (l local) walk(ctx context.Context, dir, prefix string, visit func(File) error) error {
	return l.walkBelow(ctx, dir, prefix, nil, visit)
}

func (l local) walkBelow(ctx context.Context, dir, prefix string, parents []fs.FileInfo, visit func(File) error) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	isLoop := slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) })
	if isLoop || !info.IsDir() {
		return nil
	}
	files, err := l.list(ctx, dir, prefix)
	if err != nil {
		return err
	}
	return visitAll(ctx, files, visit, func(sub File) error {
		return l.walkBelow(ctx, sub.Path, "", append(parents, info), visit)
	})
}

// visitAll visits a directory's entries, and descends into the directories that are not skipped.
func visitAll(ctx context.Context, files []File, visit, descend func(File) error) error {
	for _, f := range files {
		err := visit(f)
		if err == nil && f.Dir {
			err = descend(f)
		}
		if err != nil && !errors.Is(err, SkipDir) {
			return err
		}
	}
	return ctx.Err()
}

func (local) download(ctx context.Context, f File, r Range, to io.WriterAt) error {
	from, err := openLocal(f)
	if err != nil {
		return err
	}
	return errors.Join(copyExactly(ctx, to, io.NewSectionReader(from, r.Offset, r.Length), r.Length), from.Close())
}

func openLocal(f File) (Reader, error) {
	file, err := os.Open(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, changed(f, "it is gone")
	}
	if err != nil {
		return nil, err
	}
	r := &localReader{file, f}
	if err := r.check(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

func (local) hosts(context.Context, File, Range) []string { return nil }

type localReader struct {
	*os.File
	pinned File
}

func (r *localReader) check() error {
	info, err := r.Stat()
	if err != nil {
		return err
	}
	// A rename, a new link or a chmod moves the change time too, and must not fail a running job.
	return checkPin(r.pinned.Portable(), localFile(r.pinned.Path, info).Portable())
}

func (r *localReader) Close() error { return errors.Join(r.check(), r.File.Close()) }

func checkPin(pinned, now File) error {
	switch {
	case pinned.Version == "":
	case now.Size != pinned.Size:
		return changed(pinned, fmt.Sprintf("it had %d bytes and has %d", pinned.Size, now.Size))
	case now.Version != pinned.Version:
		return changed(pinned, "it was rewritten")
	}
	return nil
}

func changed(f File, how string) error { return fmt.Errorf("%s %w: %s", f.Path, ErrChanged, how) }
