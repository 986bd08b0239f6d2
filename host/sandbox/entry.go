package sandbox

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"wasmr/internal/build"
)

// entry is the directory of one module in the compile cache. It holds:
//
//   - wazero's own cache, with one file of machine code
//   - the module's data, and an interpreter's image and library
//   - the module's outline, followed by a checksum of all these. That file is written last.
//
// wazero decodes, validates and hashes a module before it looks for its machine code, which for a large
// module takes longer than a small job. The whole module has been through all that when it was compiled.
// So the machine code is filed under the name that wazero gives to the outline, and wazero is given only that.
type entry string

const (
	outlineFile = "module"
	dataFile    = "data"
	imageFile   = "image"
	libraryFile = "library"

	checksumSize = 4
)

// cacheEntry goes by the build too, since that decides what prepare makes of a module.
func cacheEntry(cacheDir, hash string) entry {
	return entry(filepath.Join(cacheDir, hash+"-"+Hash([]byte(build.ID()))[:12]))
}

func (e entry) dir() string             { return string(e) }
func (e entry) file(name string) string { return filepath.Join(e.dir(), name) }
func (e entry) remove()                 { _ = os.RemoveAll(e.dir()) }

// machineCodeIn returns the name of the file in a cache of wazero's, or "" unless there is just one.
func machineCodeIn(dir string) string {
	names, _ := fs.Glob(os.DirFS(dir), "wazero-*/*")
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// checksum covers the machine code too. wazero's own leaves out the offsets of functions, and a wrong
// one is a jump to anywhere.
func checksum(p *prepared, machineCode blob) uint32 {
	var sum uint32
	for _, part := range [][]byte{p.code, p.data.bytes, p.image.bytes, p.library.bytes, machineCode.bytes} {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	return sum
}

// load returns nil unless the entry is there, whole. It removes one that is damaged.
func (e entry) load(ctx context.Context) *Module {
	stored, _ := os.ReadFile(e.file(outlineFile))
	size := len(stored) - checksumSize
	if size < 0 {
		return nil
	}
	// A file that cannot be opened gives another checksum.
	parts := &prepared{code: stored[:size]}
	parts.data, _ = openBlob(e.file(dataFile))
	parts.image, _ = openBlob(e.file(imageFile))
	parts.library, _ = openBlob(e.file(libraryFile))
	machineCode, _ := openBlob(e.file(machineCodeIn(e.dir())))
	defer machineCode.close()
	if checksum(parts, machineCode) != binary.LittleEndian.Uint32(stored[size:]) {
		parts.close()
		e.remove()
		return nil
	}
	m, err := compile(ctx, parts, e.dir())
	if err != nil {
		e.remove()
		return nil
	}
	// If wazero found no machine code, as on another kind of processor, it has compiled the outline and stored that.
	if !machineCode.isAt(e.file(machineCodeIn(e.dir()))) {
		m.Close()
		e.remove()
		return nil
	}
	_ = os.Chtimes(e.dir(), time.Now(), time.Now())
	return m
}

// compile compiles a module, and fills the entry if it can.
func (e entry) compile(ctx context.Context, parts *prepared) (*Module, error) {
	work := e.file("new-" + rand.Text())
	defer func() {
		_ = os.RemoveAll(work)
		_ = os.Remove(e.dir()) // only if nothing was stored
	}()
	m, err := compile(ctx, parts, work)
	if err != nil {
		// A cache that cannot be written, or that another job is trimming, must not fail this one.
		return compile(ctx, parts, "")
	}
	if e.store(ctx, parts, work) == nil {
		trimCache(filepath.Split(e.dir()))
	}
	return m, nil
}

// store fills the entry from work, where wazero has cached the whole module.
func (e entry) store(ctx context.Context, whole *prepared, work string) error {
	compiled := filepath.Join(work, machineCodeIn(work))
	machineCode, err := openBlob(compiled)
	if err != nil {
		return err
	}
	defer machineCode.close()
	parts, err := outline(whole)
	if err != nil {
		return err
	}
	name, err := machineCodeName(ctx, parts.code, filepath.Join(work, "outline"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(e.file(name)), 0o700); err != nil {
		return err
	}
	// No file is changed in place, since another worker may have mapped it.
	put := func(name string, content []byte) error {
		if len(content) == 0 {
			return nil
		}
		fresh := filepath.Join(work, name)
		if err := os.WriteFile(fresh, content, 0o600); err != nil {
			return err
		}
		return os.Rename(fresh, e.file(name))
	}
	return errors.Join(
		os.Rename(compiled, e.file(name)),
		put(dataFile, parts.data.bytes),
		put(imageFile, parts.image.bytes),
		put(libraryFile, parts.library.bytes),
		put(outlineFile, binary.LittleEndian.AppendUint32(slices.Clip(parts.code), checksum(parts, machineCode))))
}

// machineCodeName learns where in its cache wazero looks for a module's machine code, by compiling the module into dir.
func machineCodeName(ctx context.Context, code []byte, dir string) (string, error) {
	m, err := compile(ctx, &prepared{code: code}, dir)
	if err != nil {
		return "", err
	}
	m.Close()
	name := machineCodeIn(dir)
	if name == "" {
		return "", fs.ErrNotExist
	}
	return name, nil
}
