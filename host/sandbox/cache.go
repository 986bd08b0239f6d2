package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// maxCacheBytes bounds the compile cache. The modules that were used longest ago go first.
const maxCacheBytes = 1 << 30

// PrepareCache makes a cache directory. It holds machine code that workers run unchecked, so it
// must be the user's own, and closed to others.
func PrepareCache(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	if info.Mode().Perm() != 0o700 {
		return os.Chmod(dir, 0o700)
	}
	return nil
}

// trimCache removes entries other than keep until the cache is within its bound.
func trimCache(dir, keep string) {
	type cached struct {
		path string
		size int64
		used time.Time
	}
	var all []cached
	var total int64
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		info, err := e.Info()
		if err != nil || e.Name() == keep {
			continue
		}
		c := cached{path: filepath.Join(dir, e.Name()), used: info.ModTime()}
		_ = filepath.Walk(c.path, func(_ string, info fs.FileInfo, err error) error {
			if err == nil {
				c.size += info.Size()
			}
			return nil
		})
		all = append(all, c)
		total += c.size
	}
	slices.SortFunc(all, func(a, b cached) int { return a.used.Compare(b.used) })
	for ; total > maxCacheBytes; all = all[1:] {
		_ = os.RemoveAll(all[0].path)
		total -= all[0].size
	}
}
