package blob

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"wasmr/cluster/internal/peer"
)

var hasher = NewHasher(peer.NewSecret())

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, c *Cache, text string) (hash, path string) {
	hash, err := hasher.Hash(strings.NewReader(text), int64(len(text)))
	must(t, err)
	path = filepath.Join(t.TempDir(), "blob")
	must(t, c.Put(hash, strings.NewReader(text), int64(len(text)), path))
	return hash, path
}

func TestQuotaEvictsTheLeastUsedButNotFromItsUser(t *testing.T) {
	c, err := Open(t.TempDir(), 8, hasher)
	must(t, err)
	a, _ := put(t, c, "aaaa")
	b, inUse := put(t, c, "bbbb")
	c.Link(a, filepath.Join(t.TempDir(), "a"))
	put(t, c, "cccc")
	if text, _ := os.ReadFile(inUse); !c.Has(a) || c.Has(b) || c.Bytes() != 8 || string(text) != "bbbb" {
		t.Errorf("has a: %v, has b: %v, bytes: %d, and the user of b reads %q", c.Has(a), c.Has(b), c.Bytes(), text)
	}
}

func TestTwoUsersMayLinkABlobToOnePath(t *testing.T) {
	c, err := Open(t.TempDir(), 8, hasher)
	must(t, err)
	if hash, path := put(t, c, "aaaa"); !c.Link(hash, path) {
		t.Error("the second was told that the blob is missing")
	}
}

func TestWrongBytesAreNeverServed(t *testing.T) {
	dir := t.TempDir()
	c, err := Open(dir, 100, hasher)
	must(t, err)
	sound, _ := put(t, c, "sound")
	damaged, _ := put(t, c, "damaged")
	if c.Put(sound, strings.NewReader("other"), 5, filepath.Join(t.TempDir(), "x")) == nil {
		t.Error("bytes with another hash were taken")
	}
	must(t, os.WriteFile(filepath.Join(dir, damaged), make([]byte, 7), 0o600))
	c, err = Open(dir, 100, hasher)
	must(t, err)
	if !c.Link(sound, filepath.Join(t.TempDir(), "x")) || c.Link(damaged, filepath.Join(t.TempDir(), "x")) {
		t.Error("after a restart, the sound blob is gone or the damaged one is served")
	}
}

func TestHashDependsOnEveryByteAndNotOnHowTheyArrive(t *testing.T) {
	data := make([]byte, 600_000)
	want, err := hasher.Hash(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	if got, _ := hasher.Hash(iotest.OneByteReader(bytes.NewReader(data)), int64(len(data))); got != want {
		t.Error("small reads give another hash")
	}
	if got, _ := hasher.Hash(bytes.NewReader(data), int64(len(data)-1)); got == want {
		t.Error("one zero less gives the same hash")
	}
	for _, at := range []int{0, 256<<10 - 1, 256 << 10, len(data) - 1} {
		changed := bytes.Clone(data)
		changed[at] = 1
		if got, _ := hasher.Hash(bytes.NewReader(changed), int64(len(data))); got == want {
			t.Errorf("byte %d does not count", at)
		}
	}
}

func BenchmarkHash(b *testing.B) {
	data := make([]byte, 1<<20)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		_, _ = hasher.Hash(bytes.NewReader(data), int64(len(data)))
	}
}
