package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
)

// hdfsFile describes a file by what the name node knows.
func hdfsFile(url string, info fs.FileInfo) File {
	if info.IsDir() {
		return File{Path: url, Dir: true}
	}
	version := fmt.Sprint(info.Sys().(*hdfs.FileStatus).GetFileId(), "-", info.ModTime().UnixMilli())
	return File{Path: url, Size: info.Size(), Version: version}
}

// withFlushedSize gives a file that is still being written the size that its writer has flushed,
// which only the data nodes know. Nothing in a listing says which files those are.
func withFlushedSize(c *hdfs.Client, f File) (File, error) {
	name := path.Base(f.Path)
	if f.Dir || name[0] == '.' || name[0] == '_' {
		return f, nil // jobs do not read it
	}
	r, err := openWithBlocks(c, "/"+locate(f.Path).key)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return f, nil // it matters only to a caller that goes on to read it
	}
	if err != nil {
		return f, err
	}
	f.Size = max(f.Size, flushedSize(r))
	return f, r.Close()
}

func (s *hdfsStore) stat(ctx context.Context, url string) (File, error) {
	return hdfsCall(ctx, s, "stat", url, func(c *hdfs.Client, name string) (File, error) {
		info, err := c.Stat(name)
		if err != nil {
			return File{}, err
		}
		return withFlushedSize(c, hdfsFile(locate(url).String(), info))
	})
}

func (s *hdfsStore) list(ctx context.Context, dir, prefix string) ([]File, error) {
	return hdfsCall(ctx, s, "list", dir, func(c *hdfs.Client, name string) (files []File, _ error) {
		self, err := c.Stat(name)
		if err != nil {
			return nil, err
		}
		if !self.IsDir() {
			return nil, syscall.ENOTDIR
		}
		infos, err := c.ReadDir(name)
		if err != nil {
			return nil, err
		}
		for _, info := range infos {
			if !strings.HasPrefix(info.Name(), prefix) {
				continue
			}
			f, err := withFlushedSize(c, hdfsFile(locate(dir).child(info.Name()), info))
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			files = append(files, f)
		}
		slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) }) // Java's bytes are signed
		return files, nil
	})
}

func (s *hdfsStore) walk(ctx context.Context, dir, prefix string, visit func(File) error) error {
	files, err := s.list(ctx, dir, prefix)
	if err != nil {
		return err
	}
	return visitAll(ctx, files, visit, func(sub File) error { return s.walk(ctx, sub.Path, "", visit) })
}

// checkVersion compares a file with what a listing saw. One that is still being written keeps its
// version as it grows, and what was listed of it stays as it was.
func checkVersion(f File, now fs.FileInfo, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return changed(f, "it is gone")
	case err != nil:
		return err
	case f.Version != "" && hdfsFile(f.Path, now).Version != f.Version:
		return changed(f, "it was rewritten")
	}
	return checkReplicated(now)
}

// checkReplicated refuses an erasure-coded file, whose stripes the client would take for whole blocks.
func checkReplicated(info fs.FileInfo) error {
	if info.Sys().(*hdfs.FileStatus).GetEcPolicy() != nil {
		return permanent{errors.New("erasure coding is not supported: use a directory whose files are replicated")}
	}
	return nil
}

// download opens a reader for each range. The client cannot be trusted to move one that has read: it
// can mistake an offset in the file for one in the current block.
func (s *hdfsStore) download(ctx context.Context, f File, r Range, to io.WriterAt) error {
	return s.do(ctx, "read", f.Path, func(c *hdfs.Client, name string) error {
		from, err := openWithBlocks(c, name)
		if err != nil {
			return checkVersion(f, nil, err)
		}
		defer func() { _ = from.Close() }()
		if err := checkVersion(f, from.Stat(), nil); err != nil {
			return err
		}
		_, readErr := from.Seek(r.Offset, io.SeekStart)
		if readErr == nil {
			readErr = copyExactly(ctx, to, from, r.Length)
		}
		// The blocks were looked up by name, so they may be those of a newer file.
		now, err := c.Stat(name)
		return cmp.Or(checkVersion(f, now, err), readErr)
	})
}

// Holds looks for the same file on both name nodes, since one cluster has many addresses.
func (s *hdfsStore) Holds(ctx context.Context, dir, url string) bool {
	l := locate(url)
	if l.scheme != "hdfs" || !locate(dir).holds(path.Clean("/" + l.key)[1:]) {
		return false
	}
	here, err := s.stat(ctx, url)
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	there, thereErr := Stat(ctx, url)
	return err != nil || thereErr != nil || here.Version == there.Version
}
