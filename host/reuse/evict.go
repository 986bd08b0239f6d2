package reuse

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// KeepUnusedFor is how long a store keeps what no job uses.
const KeepUnusedFor = 30 * 24 * time.Hour

// blockSize is what the smallest file or directory takes of a disk.
const blockSize = 4 << 10

// evict removes what has gone unused for too long, and then the least recently used, until the store is within its limit.
func (s *Store) evict() {
	type stored struct {
		path string
		used time.Time
	}
	var all []stored
	entries, _ := os.ReadDir(s.dir) // another job may be removing any of these
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && (strings.HasPrefix(entry.Name(), entryPrefix) || strings.HasPrefix(entry.Name(), factorsPrefix)) {
			all = append(all, stored{filepath.Join(s.dir, entry.Name()), info.ModTime()})
		}
	}
	slices.SortFunc(all, func(a, b stored) int { return b.used.Compare(a.used) })
	var total int64
	for _, item := range all {
		size := sizeOf(item.path)
		if total+size > s.limit || time.Since(item.used) > KeepUnusedFor {
			s.remove(item.path)
		} else {
			total += size
		}
	}
}

func sizeOf(path string) int64 {
	size := int64(blockSize)
	files, _ := os.ReadDir(path)
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}
