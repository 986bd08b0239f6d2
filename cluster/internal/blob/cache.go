// Package blob caches files under a hash of their content.
package blob

import (
	"container/list"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// ID names a blob. Each owner's blobs are apart from all others', so that knowing a hash is not enough
// to read a blob. The owner "" is the holder of the cluster's secret.
type ID struct{ Owner, Hash string }

func (id ID) fileName() string {
	if id.Owner == "" {
		return id.Hash
	}
	return id.Hash + "-" + id.Owner
}

func parseFileName(name string) (ID, bool) {
	hash, owner, _ := strings.Cut(name, "-")
	return ID{owner, hash}, Valid(hash)
}

// Cache keeps the most recently used blobs that fit a quota. A reader of a blob gets a hard link to
// it, so eviction never takes one away from a task.
type Cache struct {
	dir   string
	quota int64
	keyOf func(owner string) []byte

	mu      sync.Mutex
	entries map[ID]*list.Element
	byUse   list.List // of *entry, most recent first
	bytes   int64
}

type entry struct {
	id   ID
	size int64
	// Blobs are not synced, so one from before a restart may have been damaged by a power cut.
	intact func() bool
}

// Open takes up the blobs that are in dir. keyOf gives the key of an owner's Hasher.
func Open(dir string, quota int64, keyOf func(owner string) []byte) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var infos []fs.FileInfo
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	c := &Cache{dir: dir, quota: quota, keyOf: keyOf, entries: map[ID]*list.Element{}}
	for _, info := range infos {
		if id, ok := parseFileName(info.Name()); ok {
			c.insert(&entry{id, info.Size(), sync.OnceValue(func() bool { return c.verify(id, info.Size()) })})
		}
	}
	return c, nil
}

func (c *Cache) path(id ID) string { return filepath.Join(c.dir, id.fileName()) }

func (c *Cache) verify(id ID, size int64) bool {
	f, err := os.Open(c.path(id))
	if err != nil {
		return false
	}
	got, err := NewHasher(c.keyOf(id.Owner)).Hash(f, size)
	return errors.Join(err, f.Close()) == nil && got == id.Hash
}

func (c *Cache) insert(e *entry) {
	c.entries[e.id] = c.byUse.PushFront(e)
	c.bytes += e.size
	for c.bytes > c.quota {
		c.evict(c.byUse.Back())
	}
}

func (c *Cache) evict(element *list.Element) {
	e := c.byUse.Remove(element).(*entry)
	delete(c.entries, e.id)
	c.bytes -= e.size
	_ = os.Remove(c.path(e.id)) // one that stays is found at the next start
}

// Has reports whether a blob is cached.
func (c *Cache) Has(id ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[id] != nil
}

// Bytes is the size of all cached blobs.
func (c *Cache) Bytes() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}

// use returns the path of a sound blob, which may be evicted at any moment, or else "".
func (c *Cache) use(id ID) string {
	c.mu.Lock()
	element := c.entries[id]
	if element == nil {
		c.mu.Unlock()
		return ""
	}
	e := element.Value.(*entry)
	c.mu.Unlock()

	intact := e.intact()
	_, err := os.Stat(c.path(id))

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.entries[id] != element:
		return ""
	case !intact || err != nil:
		c.evict(element)
		return ""
	}
	c.byUse.MoveToFront(element)
	return c.path(id)
}

// Link gives a cached blob another name on the same file system, and reports whether it could.
func (c *Cache) Link(id ID, path string) bool {
	cached := c.use(id)
	return cached != "" && Link(cached, path) == nil
}

// Link gives a blob's file another name. It takes a name that exists for success, since attempts that
// start together want the same blob there.
func Link(from, path string) error {
	if err := os.Link(from, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Read opens a cached blob.
func (c *Cache) Read(id ID) (*os.File, error) { return os.Open(c.use(id)) }
