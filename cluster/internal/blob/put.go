package blob

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Put stores the next size bytes of r at path, on the cache's file system, if they have the blob's
// hash. The file appears whole or not at all. Put also caches the blob, if it fits.
func (c *Cache) Put(id ID, r io.Reader, size int64, path string) error {
	f, err := os.CreateTemp(filepath.Dir(path), "partial")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	if err := c.fill(f, id, r, size); err != nil {
		return err
	}
	return Link(f.Name(), path)
}

// PutInPlace is Put for a blob that is read while it arrives. The file grows at path, and gets its last
// byte only once the hash is known to be right. So a reader that reaches the end has read the right
// bytes. After a failure the file is removed.
func (c *Cache) PutInPlace(id ID, r io.Reader, size int64, path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := c.fill(f, id, r, size); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// fill writes a blob to a file, closes that, and caches it.
func (c *Cache) fill(f *os.File, id ID, r io.Reader, size int64) error {
	w := &allButLast{w: f, left: size}
	got, err := NewHasher(c.keyOf(id.Owner)).copy(w, r, size)
	if err == nil && (got != id.Hash || size < 0) {
		err = fmt.Errorf("the bytes sent for blob %s have another hash", id.Hash)
	}
	// The cache gets it first: an attempt that has read the last byte may end, and delete the file.
	var unlisted bool
	if err == nil {
		unlisted = c.reserve(id, size, f.Name())
		_, err = f.Write(w.last)
	}
	err = errors.Join(err, f.Close())
	if unlisted {
		c.publish(id, size, err == nil)
	}
	return err
}

// reserve links a blob's file into the cache, where nobody looks for it until publish. It reports false
// if the blob does not fit, or is there already.
func (c *Cache) reserve(id ID, size int64, path string) bool {
	return size <= c.quota && os.Link(path, c.path(id)) == nil
}

func (c *Cache) publish(id ID, size int64, whole bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if element := c.entries[id]; element != nil { // its file had been deleted behind the cache's back
		c.bytes -= c.byUse.Remove(element).(*entry).size
		delete(c.entries, id)
	}
	if whole {
		c.insert(&entry{id, size, func() bool { return true }})
	} else {
		_ = os.Remove(c.path(id)) // one that stays fails its check at the next start
	}
}

// allButLast writes all but the last of left bytes, and keeps that.
type allButLast struct {
	w    io.Writer
	left int64
	last []byte
}

func (a *allButLast) Write(p []byte) (int, error) {
	now := p
	a.left -= int64(len(p))
	if a.left == 0 && len(p) > 0 {
		now, a.last = p[:len(p)-1], []byte{p[len(p)-1]}
	}
	_, err := a.w.Write(now)
	return len(p), err
}
