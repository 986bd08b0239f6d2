package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

func (s *hdfsStore) makeParent(c *hdfs.Client, name string) error {
	return c.MkdirAll(path.Dir(name), 0o777&^s.umask)
}

func (s *hdfsStore) create(ctx context.Context, c *hdfs.Client, name string, data *io.SectionReader) error {
	if err := s.makeParent(c, name); err != nil {
		return err
	}
	defaults, err := c.ServerDefaults()
	if err != nil {
		return err
	}
	w, err := c.CreateFile(name, defaults.Replication, defaults.BlockSize, 0o666&^s.umask)
	if err != nil {
		return err
	}
	err = fill(ctx, c, w, name, data)
	// The name node completes a file only once the data nodes have reported its last block.
	closeErr := w.Close()
	for pause := 5 * time.Millisecond; hdfs.IsErrReplicating(closeErr) && pause < 30*time.Second; pause *= 2 {
		time.Sleep(pause)
		closeErr = w.Close()
	}
	return cmp.Or(err, closeErr)
}

func fill(ctx context.Context, c *hdfs.Client, w io.Writer, name string, data *io.SectionReader) error {
	if data.Size() == 0 {
		return nil
	}
	info, err := c.Stat(name)
	if err != nil {
		return err
	}
	if err := checkReplicated(info); err != nil {
		return err
	}
	for _, chunk := range (Range{0, data.Size()}).cut(1 << 20) {
		_, err := io.CopyN(w, io.NewSectionReader(data, chunk.Offset, chunk.Length), chunk.Length)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func tempBeside(name string) string { return path.Join(path.Dir(name), ".tmp-"+rand.Text()) }

func (s *hdfsStore) Put(ctx context.Context, url string, data *io.SectionReader) error {
	return s.do(ctx, "write", url, func(c *hdfs.Client, name string) error {
		if data.Size() == 0 && s.create(ctx, c, name, data) == nil {
			return nil // it was whole from the start, and a crash could leave no temporary file
		}
		temp := tempBeside(name)
		err := s.create(ctx, c, temp, data)
		if err == nil {
			err = c.Rename(temp, name)
		}
		if err != nil {
			_ = c.Remove(temp)
		}
		return err
	})
}

// PutIfAbsent renames a directory that holds the finished file, since that fails if the target has
// anything in it. Creating the file itself would show it to readers before it is written.
func (s *hdfsStore) PutIfAbsent(ctx context.Context, url string, data []byte) error {
	return s.do(ctx, "create", url, func(c *hdfs.Client, name string) error {
		if _, err := c.Stat(name); err == nil {
			return fs.ErrExist
		}
		temp := tempBeside(path.Dir(name))
		err := s.create(ctx, c, path.Join(temp, path.Base(name)), Bytes(data))
		if err == nil {
			err = c.Rename(temp, path.Dir(name))
		}
		if err == nil {
			return nil
		}
		_ = c.RemoveAll(temp)
		if _, statErr := c.Stat(name); statErr == nil {
			return fs.ErrExist
		}
		return err
	})
}

func (s *hdfsStore) Promote(ctx context.Context, from File, to string) error {
	return s.do(ctx, "rename to", to, func(c *hdfs.Client, name string) error {
		if err := s.makeParent(c, name); err != nil {
			return err
		}
		return c.Rename("/"+locate(from.Path).key, name)
	})
}

func (s *hdfsStore) Remove(ctx context.Context, files []File) error {
	removedDir := ""
	for _, f := range files {
		if removedDir != "" && strings.HasPrefix(f.Path, removedDir) {
			continue
		}
		if err := s.RemoveAll(ctx, f.Path); err != nil {
			return err
		}
		if f.Dir {
			removedDir = f.Path + "/"
		}
	}
	return nil
}

func (s *hdfsStore) RemoveAll(ctx context.Context, url string) error {
	return s.do(ctx, "remove", url, (*hdfs.Client).RemoveAll)
}

// AbortUploads has nothing to do, since a listing shows every file.
func (s *hdfsStore) AbortUploads(context.Context, string) {}
