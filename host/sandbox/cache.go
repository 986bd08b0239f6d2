package sandbox

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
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

// entry is the directory of one module: what was compiled, followed by the entry's checksum, and wazero's cache.
type entry string

const checksumSize = 4

func cacheEntry(cacheDir, hash string) entry {
	return entry(filepath.Join(cacheDir, hash+"-"+preparedVersion))
}

func (e entry) dir() string    { return string(e) }
func (e entry) module() string { return filepath.Join(e.dir(), "module") }
func (e entry) remove()        { _ = os.RemoveAll(e.dir()) }

// checksum covers wazero's files too. Its own leaves out the offsets of functions, and a wrong one
// is a jump to anywhere.
func (e entry) checksum(module []byte) uint32 {
	sum := crc32.NewIEEE()
	_, _ = sum.Write(module) // a hash never fails
	compiled, _ := fs.Glob(os.DirFS(e.dir()), "*/*")
	for _, name := range compiled {
		if file, err := os.Open(filepath.Join(e.dir(), name)); err == nil {
			_, _ = io.Copy(sum, file) // an error gives another sum
			_ = file.Close()
		}
	}
	return sum.Sum32()
}

// read returns nil unless the entry is there, whole. It removes one that is damaged.
func (e entry) read() []byte {
	stored, _ := os.ReadFile(e.module())
	size := len(stored) - checksumSize
	if size < 0 {
		return nil
	}
	if e.checksum(stored[:size]) != binary.LittleEndian.Uint32(stored[size:]) {
		e.remove()
		return nil
	}
	_ = os.Chtimes(e.dir(), time.Now(), time.Now())
	return stored[:size]
}

// write ignores errors: the checksum shows a write that failed or is still going on.
func (e entry) write(module []byte) {
	_ = os.WriteFile(e.module(), binary.LittleEndian.AppendUint32(slices.Clip(module), e.checksum(module)), 0o600)
	trimCache(filepath.Split(e.dir()))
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
		all, total = append(all, c), total+c.size
	}
	slices.SortFunc(all, func(a, b cached) int { return a.used.Compare(b.used) })
	for ; total > maxCacheBytes; all = all[1:] {
		_ = os.RemoveAll(all[0].path)
		total -= all[0].size
	}
}
