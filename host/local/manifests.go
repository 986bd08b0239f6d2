package local

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/plan"
	"wasmr/host/task"
	"wasmr/internal/build"
)

// cachedManifest is where a program's description of itself is kept, so that its next job can be
// planned while the workers start. A guest that does not read the clock sees only what the key names.
//
// The key picks one of 256 files, which bounds the cache. A file is a hash of the key and the manifest,
// then the manifest. So that of another key fails the same check as one that is damaged or half written.
type cachedManifest struct {
	path string
	key  plan.Digest
}

func (l *Loaded) cachedManifest(spec *task.Spec) cachedManifest {
	key := plan.DigestOf(build.ID(), spec.Program.Digest(), fmt.Sprintf("%q", spec.Params), spec.Timeout, l.pool.SlotMemory())
	return cachedManifest{filepath.Join(l.pool.CacheDir(), "manifests", fmt.Sprintf("%02x", key[0])), key}
}

func (c cachedManifest) seal(encoded []byte) []byte {
	sum := plan.DigestOf(c.key, encoded)
	return append(sum[:], encoded...)
}

// read returns nil if the manifest is not there.
func (c cachedManifest) read() *abi.Manifest {
	stored, _ := os.ReadFile(c.path)
	if len(stored) < sha256.Size {
		return nil
	}
	encoded := stored[sha256.Size:]
	var manifest abi.Manifest
	if !bytes.Equal(stored, c.seal(encoded)) || msgpack.Unmarshal(encoded, &manifest) != nil {
		return nil
	}
	return &manifest
}

// write ignores errors, since the program can be asked again.
func (c cachedManifest) write(manifest *abi.Manifest) {
	encoded, err := msgpack.Marshal(manifest)
	if err == nil && os.MkdirAll(filepath.Dir(c.path), 0o700) == nil {
		_ = os.WriteFile(c.path, c.seal(encoded), 0o600)
	}
}
