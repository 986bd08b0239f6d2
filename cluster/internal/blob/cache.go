// Package blob caches files under a hash of their content.
package blob

import (
	"container/list"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Cache keeps the most recently used blobs that fit a quota. A user of a blob gets a hard link to
// it, so eviction never takes one away from a task.
type Cache struct {
	dir    string
	quota  int64
	hasher Hasher

	mu      sync.Mutex
	entries map[string]*list.Element
	byUse   list.List // of *entry, most recent first
	bytes   int64
}

type entry struct {
	hash string
	size int64
	// Blobs are not synced, so one from before a restart may have been damaged by a power cut.
	intact func() bool
}

// Open takes up the blobs that are in dir.
func Open(dir string, quota int64, hasher Hasher) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	found, err := os.ReadDir(dir)
	var infos []fs.FileInfo
	for _, file := range found {
		if info, err := file.Info(); err == nil && Valid(file.Name()) {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	c := &Cache{dir: dir, quota: quota, hasher: hasher, entries: map[string]*list.Element{}}
	for _, info := range infos {
		c.insert(&entry{info.Name(), info.Size(), sync.OnceValue(func() bool { return c.verify(info.Name(), info.Size()) })})
	}
	return c, err
}

func (c *Cache) path(hash string) string { return filepath.Join(c.dir, hash) }

func (c *Cache) verify(hash string, size int64) bool {
	f, err := os.Open(c.path(hash))
	if err != nil {
		return false
	}
	got, err := c.hasher.Hash(f, size)
	return errors.Join(err, f.Close()) == nil && got == hash
}

func (c *Cache) insert(e *entry) {
	c.entries[e.hash] = c.byUse.PushFront(e)
	for c.bytes += e.size; c.bytes > c.quota; {
		c.evict(c.byUse.Back())
	}
}

func (c *Cache) evict(element *list.Element) {
	e := c.byUse.Remove(element).(*entry)
	delete(c.entries, e.hash)
	c.bytes -= e.size
	_ = os.Remove(c.path(e.hash)) // one that stays is found at the next start
}

// Has reports whether a blob is cached.
func (c *Cache) Has(hash string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[hash] != nil
}

// Bytes is the size of all cached blobs.
func (c *Cache) Bytes() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}

// use returns the path of a sound blob, which may be evicted at any moment, or else "".
func (c *Cache) use(hash string) string {
	c.mu.Lock()
	element := c.entries[hash]
	c.mu.Unlock()
	if element == nil {
		return ""
	}
	intact := element.Value.(*entry).intact()
	_, err := os.Stat(c.path(hash))
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.entries[hash] != element:
		return ""
	case !intact || err != nil:
		c.evict(element)
		return ""
	}
	c.byUse.MoveToFront(element)
	return c.path(hash)
}

// Link gives a cached blob another name on the same file system, and reports whether it could.
func (c *Cache) Link(hash, path string) bool {
	cached := c.use(hash)
	return cached != "" && link(cached, path) == nil
}

// link takes a path that exists for success: attempts that start together want the same blob there.
func link(from, path string) error {
	if err := os.Link(from, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Read opens a cached blob.
func (c *Cache) Read(hash string) (*os.File, error) { return os.Open(c.use(hash)) }

// Put stores the next size bytes of r at path, on the cache's file system, if they have the hash.
// It also caches them, if they fit.
func (c *Cache) Put(hash string, r io.Reader, size int64, path string) error {
	f, err := os.CreateTemp(filepath.Dir(path), "partial")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	got, err := c.hasher.copy(f, r, size)
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	if got != hash {
		return fmt.Errorf("the bytes sent for blob %s have the hash %s", hash, got)
	}
	if err := link(f.Name(), path); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[hash] == nil && size <= c.quota && os.Rename(f.Name(), c.path(hash)) == nil {
		c.insert(&entry{hash, size, func() bool { return true }})
	}
	return nil
}
