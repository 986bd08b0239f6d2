// Package watch notices saves. It polls names, where notifications would follow inodes, so it
// works however an editor saves, and on network and container mounts.
package watch

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	interval = 50 * time.Millisecond
	settling = 20 * time.Millisecond // between the looks that must agree before a save counts as whole
	restFor  = 20                    // times as long as a look took, which bounds the cost of a large tree
)

// A Lister returns the files that a name stands for just now.
type Lister func(name string) []string

// Watcher watches a growing set of names.
type Watcher struct {
	mu      sync.Mutex
	watched map[string]*watched
}

type watched struct {
	list  Lister
	files map[string]os.FileInfo // as last seen
}

// New returns a Watcher of nothing.
func New() *Watcher { return &Watcher{watched: map[string]*watched{}} }

// Add watches those of names that are new. A file that was written after since counts as changed.
func (w *Watcher) Add(names []string, list Lister, since time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	for _, name := range names {
		if w.watched[name] == nil {
			files := look(list(name))
			maps.DeleteFunc(files, func(_ string, info os.FileInfo) bool {
				return info.ModTime().After(since) && info.ModTime().Before(now)
			})
			w.watched[name] = &watched{list, files}
		}
	}
}

// Wait returns a file that has been made, changed or removed, once the changes have stopped.
func (w *Watcher) Wait(ctx context.Context) (string, error) {
	var changed []string
	for {
		start := time.Now()
		more := w.changes()
		changed = append(changed, more...)
		pause := max(interval, restFor*time.Since(start))
		if len(more) > 0 {
			pause = settling
		} else if len(changed) > 0 {
			return slices.Min(changed), nil
		}
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

func (w *Watcher) changes() (changed []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, entry := range w.watched {
		files := look(entry.list(name))
		for path, now := range files {
			old := entry.files[path]
			if old == nil || !os.SameFile(old, now) || old.Size() != now.Size() || !old.ModTime().Equal(now.ModTime()) {
				changed = append(changed, path)
			}
			delete(entry.files, path)
		}
		changed = slices.AppendSeq(changed, maps.Keys(entry.files))
		entry.files = files
	}
	return changed
}

func look(paths []string) map[string]os.FileInfo {
	files := map[string]os.FileInfo{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files[path] = info
		}
	}
	return files
}
