package streaming

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"wasmr/internal/codec"
)

// unpack makes dir, with the contents of the archive at path. The archive's name tells its kind.
func unpack(ctx context.Context, path, name, dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir) // which no entry can lead out of
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	name = strings.Replace(strings.ToLower(filepath.Base(name)), ".tgz", ".tar.gz", 1)
	switch {
	case strings.HasSuffix(name, ".zip"), strings.HasSuffix(name, ".jar"):
		return unzip(ctx, path, root)
	case strings.Contains(name, ".tar"):
		return untar(ctx, path, codec.ForPath(name), root)
	}
	return errors.New("an archive's name must end in .zip, .jar, .tar, .tar.gz or .tgz")
}

func unzip(ctx context.Context, path string, root *os.Root) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	for _, entry := range archive.File {
		content, err := entry.Open()
		if err == nil {
			err = errors.Join(create(root, entry.Name, entry.Mode(), content), content.Close(), ctx.Err())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func untar(ctx context.Context, path, compression string, root *os.Root) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	content := io.NopCloser(file)
	if compression != "" {
		content, err = codec.NewReader(compression, file)
		if err != nil {
			return err
		}
	}
	defer func() { _ = content.Close() }()
	for archive := tar.NewReader(content); ctx.Err() == nil; {
		entry, err := archive.Next()
		switch {
		case err == io.EOF:
			return nil
		case err != nil:
		case entry.Typeflag == tar.TypeXGlobalHeader:
		case entry.Typeflag == tar.TypeLink:
			err = errors.Join(root.MkdirAll(filepath.Dir(entry.Name), 0o700), root.Link(entry.Linkname, entry.Name))
		case entry.Typeflag == tar.TypeSymlink:
			err = create(root, entry.Name, fs.ModeSymlink, strings.NewReader(entry.Linkname))
		default:
			err = create(root, entry.Name, entry.FileInfo().Mode(), archive)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// create makes one entry. The content of a symbolic link is its target.
func create(root *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	name = filepath.Clean(name)
	if mode.IsDir() {
		return root.MkdirAll(name, 0o700)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, 4096))
		return errors.Join(err, root.Symlink(string(target), name))
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
