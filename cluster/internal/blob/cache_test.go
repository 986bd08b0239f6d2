package blob

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"wasmr/cluster/internal/peer"
	"wasmr/internal/expect"
)

var (
	keyOf  = peer.NewSecret().BlobKey
	hasher = NewHasher(keyOf(""))
)

func put(t *testing.T, c *Cache, text string) (id ID, path string) {
	hash, err := hasher.Hash(strings.NewReader(text), int64(len(text)))
	expect.NoError(t, err)
	path = filepath.Join(t.TempDir(), "blob")
	expect.NoError(t, c.Put(ID{Hash: hash}, strings.NewReader(text), int64(len(text)), path))
	return ID{Hash: hash}, path
}

func TestQuotaEvictsTheLeastUsedButNotFromItsUser(t *testing.T) {
	c, err := Open(t.TempDir(), 8, keyOf)
	expect.NoError(t, err)
	a, _ := put(t, c, "aaaa")
	b, inUse := put(t, c, "bbbb")
	c.Link(a, filepath.Join(t.TempDir(), "a"))
	put(t, c, "cccc")
	if text, _ := os.ReadFile(inUse); !c.Has(a) || c.Has(b) || c.Bytes() != 8 || string(text) != "bbbb" {
		t.Errorf("has a: %v, has b: %v, bytes: %d, and the user of b reads %q", c.Has(a), c.Has(b), c.Bytes(), text)
	}
}

func TestTwoAttemptsMayLinkABlobToOnePath(t *testing.T) {
	c, err := Open(t.TempDir(), 8, keyOf)
	expect.NoError(t, err)
	if hash, path := put(t, c, "aaaa"); !c.Link(hash, path) {
		t.Error("the second was told that the blob is missing")
	}
}

func TestWrongBytesAreNeverServed(t *testing.T) {
	dir := t.TempDir()
	c, err := Open(dir, 100, keyOf)
	expect.NoError(t, err)
	sound, _ := put(t, c, "sound")
	damaged, _ := put(t, c, "damaged")
	if c.Put(sound, strings.NewReader("other"), 5, filepath.Join(t.TempDir(), "x")) == nil {
		t.Error("bytes with another hash were taken")
	}
	expect.NoError(t, os.WriteFile(filepath.Join(dir, damaged.Hash), make([]byte, 7), 0o600))
	c, err = Open(dir, 100, keyOf)
	expect.NoError(t, err)
	if !c.Link(sound, filepath.Join(t.TempDir(), "x")) || c.Link(damaged, filepath.Join(t.TempDir(), "x")) {
		t.Error("after a restart, the sound blob is gone or the damaged one is served")
	}
}

func TestABlobIsOnlyItsOwners(t *testing.T) {
	dir := t.TempDir()
	c, err := Open(dir, 100, keyOf)
	expect.NoError(t, err)
	hash, err := NewHasher(keyOf("ann-marie")).Hash(strings.NewReader("hers"), 4)
	expect.NoError(t, err)
	hers, his := ID{"ann-marie", hash}, ID{"bob", hash}
	expect.NoError(t, c.Put(hers, strings.NewReader("hers"), 4, filepath.Join(t.TempDir(), "x")))
	c, err = Open(dir, 100, keyOf)
	expect.NoError(t, err)
	if !c.Link(hers, filepath.Join(t.TempDir(), "x")) || c.Link(his, filepath.Join(t.TempDir(), "x")) {
		t.Error("its owner cannot have it, or another can")
	}
}

// watcher calls look before each read.
type watcher struct {
	io.Reader
	look func()
}

func (w watcher) Read(p []byte) (int, error) {
	w.look()
	return w.Reader.Read(p)
}

func TestABlobGrowsInPlaceButIsWholeOnlyIfRight(t *testing.T) {
	c, err := Open(t.TempDir(), 1<<20, keyOf)
	expect.NoError(t, err)
	data := make([]byte, 600_000)
	hash, err := hasher.Hash(bytes.NewReader(data), int64(len(data)))
	expect.NoError(t, err)
	for _, last := range []byte{1, 0} {
		data[len(data)-1] = last
		path := filepath.Join(t.TempDir(), "blob")
		var reader *os.File
		var seen int64
		err := c.PutInPlace(ID{Hash: hash}, watcher{bytes.NewReader(data), func() {
			if reader == nil {
				reader, err = os.Open(path)
				expect.NoError(t, err)
			}
			seen, _ = reader.Seek(0, io.SeekEnd)
		}}, int64(len(data)), path)
		size, _ := reader.Seek(0, io.SeekEnd)
		expect.NoError(t, reader.Close())
		right := last == 0
		if seen == 0 || (err == nil) != right || (size == int64(len(data))) != right || c.Has(ID{Hash: hash}) != right {
			t.Errorf("last byte %d: a reader saw %d bytes early and %d at the end; %v", last, seen, size, err)
		}
	}
}

func TestHashDependsOnEveryByteAndNotOnHowTheyArrive(t *testing.T) {
	data := make([]byte, 600_000)
	want, err := hasher.Hash(bytes.NewReader(data), int64(len(data)))
	expect.NoError(t, err)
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
