package reuse

import (
	"archive/tar"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"wasmr/host/plan"
)

// Keys returns the keys of the entries that the store has now.
func (s *Store) Keys() (keys []plan.Digest) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		name, isEntry := strings.CutPrefix(entry.Name(), entryPrefix)
		if key, err := hex.DecodeString(name); isEntry && err == nil && len(key) == len(plan.Digest{}) {
			keys = append(keys, plan.Digest(key))
		}
	}
	return keys
}

// Has reports whether the store has an entry for a key. It may still turn out to be of no use.
func (s *Store) Has(key plan.Digest) bool {
	_, err := os.Stat(s.entryDir(key))
	return err == nil
}

// Export writes an entry, for another machine's store to Import.
func (s *Store) Export(key plan.Digest, w io.Writer) error {
	archive := tar.NewWriter(w)
	return errors.Join(archive.AddFS(os.DirFS(s.entryDir(key))), archive.Close())
}

// Import adds an entry that Export wrote. Like any other, it is checked when it is used.
func (s *Store) Import(key plan.Digest, r io.Reader) error {
	return s.add(key, func(dir string) (size int64, _ error) {
		archive := tar.NewReader(r)
		for {
			header, err := archive.Next()
			if err == io.EOF {
				return size, nil
			} else if err != nil {
				return 0, err
			}
			if header.Typeflag != tar.TypeReg || header.Name != filepath.Base(header.Name) {
				return 0, fmt.Errorf("an entry cannot hold %q", header.Name)
			}
			file, err := os.OpenFile(filepath.Join(dir, header.Name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return 0, err
			}
			n, err := io.Copy(file, archive)
			if err = errors.Join(err, file.Close()); err != nil {
				return 0, err
			}
			size += n
		}
	})
}
