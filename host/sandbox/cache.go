package sandbox

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"wasmr/internal/build"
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

// entry is the directory of one module. It holds wazero's cache, an interpreter's image and library, and
// the code that was compiled, followed by a checksum of them all. That file is written last.
type entry string

const checksumSize = 4

// cacheEntry goes by the build too, since that decides what prepare makes of a module.
func cacheEntry(cacheDir, hash string) entry {
	return entry(filepath.Join(cacheDir, hash+"-"+Hash([]byte(build.ID()))[:12]))
}

func (e entry) dir() string             { return string(e) }
func (e entry) file(name string) string { return filepath.Join(e.dir(), name) }
func (e entry) remove()                 { _ = os.RemoveAll(e.dir()) }

// checksum covers wazero's files too. Its own leaves out the offsets of functions, and a wrong one
// is a jump to anywhere.
func (e entry) checksum(p *prepared) uint32 {
	var sum uint32
	for _, part := range [][]byte{p.code, p.image.bytes, p.library.bytes} {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	compiled, _ := fs.Glob(os.DirFS(e.dir()), "*/*")
	for _, name := range compiled {
		file, _ := openBlob(e.file(name)) // an error gives another sum
		sum = crc32.Update(sum, crc32.IEEETable, file.bytes)
		file.close()
	}
	return sum
}

// read returns nil unless the entry is there, whole. It removes one that is damaged.
func (e entry) read() *prepared {
	stored, _ := os.ReadFile(e.file("module"))
	size := len(stored) - checksumSize
	if size < 0 {
		return nil
	}
	p := &prepared{code: stored[:size]}
	p.image, _ = openBlob(e.file("image")) // an error gives another sum
	p.library, _ = openBlob(e.file("library"))
	if e.checksum(p) != binary.LittleEndian.Uint32(stored[size:]) {
		p.close()
		e.remove()
		return nil
	}
	_ = os.Chtimes(e.dir(), time.Now(), time.Now())
	return p
}

func (e entry) write(p *prepared) {
	e.replace("image", p.image.bytes)
	e.replace("library", p.library.bytes)
	e.replace("module", binary.LittleEndian.AppendUint32(slices.Clip(p.code), e.checksum(p)))
	trimCache(filepath.Split(e.dir()))
}

// replace never changes a file, which another worker may have mapped. It ignores errors, since the
// checksum shows them.
func (e entry) replace(name string, content []byte) {
	if len(content) == 0 {
		return
	}
	fresh := e.file(name + "." + rand.Text())
	if os.WriteFile(fresh, content, 0o600) != nil || os.Rename(fresh, e.file(name)) != nil {
		_ = os.Remove(fresh)
	}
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
