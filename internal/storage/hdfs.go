package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

type hdfsStore struct {
	client *hdfs.Client

	mu      sync.Mutex
	located File // the file whose blocks were last asked for, since its splits ask in turn
	blocks  []block
}

// call retries an operation, and gives up on it when ctx ends, which the client cannot.
func call[T any](ctx context.Context, op, url string, try func(name string) (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		done <- retry(ctx, func() (err error) {
			result, err = try("/" + locate(url).key)
			return err
		})
	}()
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case err := <-done:
		if err == nil || errors.Is(err, ErrChanged) {
			return result, err
		}
		if bare, ok := err.(*fs.PathError); ok {
			err = bare.Err
		}
		return none, &fs.PathError{Op: op, Path: url, Err: brokenOff(err)}
	}
}

func do(ctx context.Context, op, url string, try func(name string) error) error {
	_, err := call(ctx, op, url, func(name string) (any, error) { return nil, try(name) })
	return err
}

func hdfsFile(url string, info fs.FileInfo) File {
	if info.IsDir() {
		return File{Path: url, Dir: true}
	}
	version := fmt.Sprint(info.Sys().(*hdfs.FileStatus).GetFileId(), "-", info.ModTime().UnixMilli())
	return File{Path: url, Size: info.Size(), Version: version}
}

func (s *hdfsStore) stat(ctx context.Context, url string) (File, error) {
	info, err := call(ctx, "stat", url, s.client.Stat)
	if err != nil {
		return File{}, err
	}
	return hdfsFile(locate(url).String(), info), nil
}

func (s *hdfsStore) list(ctx context.Context, dir string) ([]File, error) {
	infos, err := call(ctx, "list", dir, s.client.ReadDir)
	files := make([]File, len(infos))
	for i, info := range infos {
		files[i] = hdfsFile(locate(dir).child(info.Name()), info)
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) }) // Java's bytes are signed
	return files, err
}

func (s *hdfsStore) walk(ctx context.Context, root File, visit func(File) error) error {
	files, err := s.list(ctx, root.Path)
	if err != nil {
		return err
	}
	return visitAll(ctx, files, visit, func(sub File) error { return s.walk(ctx, sub, visit) })
}

// open opens the version of a file that f names.
func (s *hdfsStore) open(f File, name string) (*hdfs.FileReader, error) {
	r, err := s.client.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, changed(f, "it is gone")
	}
	if err != nil {
		return nil, err
	}
	return r, cmp.Or(checkPin(f, hdfsFile(f.Path, r.Stat())), checkReplicated(r.Stat()))
}

// checkReplicated refuses an erasure-coded file, whose stripes the client would take for whole blocks.
func checkReplicated(info fs.FileInfo) error {
	if info.Sys().(*hdfs.FileStatus).GetEcPolicy() != nil {
		return hopeless{errors.New("erasure coding is not supported: use a directory whose files are replicated")}
	}
	return nil
}

// download opens a reader for each range. The client cannot be trusted to move one that has read: it
// can mistake an offset in the file for one in the current block.
func (s *hdfsStore) download(ctx context.Context, f File, r Range, to io.WriterAt) error {
	return do(ctx, "read", f.Path, func(name string) error {
		from, err := s.open(f, name)
		if err != nil {
			return err
		}
		defer func() { _ = from.Close() }()
		if _, err = from.Seek(r.Offset, io.SeekStart); err == nil {
			err = copyExactly(ctx, to, from, r.Length)
		}
		// The blocks were looked up by name, after the check.
		_, changed := s.open(f, name)
		return cmp.Or(changed, err)
	})
}

func (s *hdfsStore) readFile(ctx context.Context, url string) ([]byte, error) {
	f, err := s.stat(ctx, url)
	if err != nil {
		return nil, err
	}
	return readRange(ctx, s, f, Range{0, f.Size})
}

func (s *hdfsStore) create(ctx context.Context, name string, data *io.SectionReader) error {
	if err := s.client.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	w, err := s.client.Create(name)
	if err != nil {
		return err
	}
	if data.Size() > 0 {
		var info fs.FileInfo
		if info, err = s.client.Stat(name); err == nil {
			err = checkReplicated(info)
		}
	}
	const step = 1 << 20
	for offset := int64(0); offset < data.Size() && err == nil; offset += step {
		_, err = io.CopyN(w, io.NewSectionReader(data, offset, step), min(step, data.Size()-offset))
		err = cmp.Or(err, ctx.Err())
	}
	closed := w.Close()
	for pause := 5 * time.Millisecond; hdfs.IsErrReplicating(closed) && pause < 30*time.Second; pause *= 2 {
		time.Sleep(pause)
		closed = w.Close()
	}
	return cmp.Or(err, closed)
}

func tempBeside(name string) string { return path.Join(path.Dir(name), ".tmp-"+rand.Text()) }

func (s *hdfsStore) Put(ctx context.Context, url string, data *io.SectionReader) error {
	return do(ctx, "write", url, func(name string) error {
		if data.Size() == 0 && s.create(ctx, name, data) == nil {
			return nil // it was whole from the start, and a crash could leave no temporary file
		}
		temp := tempBeside(name)
		err := s.create(ctx, temp, data)
		if err == nil {
			err = s.client.Rename(temp, name)
		}
		if err != nil {
			_ = s.client.Remove(temp)
		}
		return err
	})
}

// PutIfAbsent renames a directory that holds the finished file, since that fails if the target has
// anything in it. Creating the file itself would show it to readers before it is written.
func (s *hdfsStore) PutIfAbsent(ctx context.Context, url string, data []byte) error {
	return do(ctx, "create", url, func(name string) error {
		temp := tempBeside(path.Dir(name))
		err := s.create(ctx, path.Join(temp, path.Base(name)), Bytes(data))
		if err == nil {
			err = s.client.Rename(temp, path.Dir(name))
		}
		if err != nil {
			_ = s.client.RemoveAll(temp)
			if _, statErr := s.client.Stat(name); statErr == nil {
				return fs.ErrExist
			}
		}
		return err
	})
}

func (s *hdfsStore) Promote(ctx context.Context, from File, to string) error {
	return do(ctx, "rename to", to, func(name string) error {
		if err := s.client.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		return s.client.Rename("/"+locate(from.Path).key, name)
	})
}

func (s *hdfsStore) RemoveAll(ctx context.Context, url string) error {
	return do(ctx, "remove", url, s.client.RemoveAll)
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
