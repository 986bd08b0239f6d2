package commit

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"wasmr/internal/storage"
)

const (
	// syncsAtOnce lets a journalling file system share one of its commits among many files.
	syncsAtOnce = 32
	// maxSyncs is the most files that are synced one by one. For more, it is quicker to sync the whole
	// file system once, though that also waits for what other programs have written.
	maxSyncs = 512
)

// syncAll puts files and directories on the disk. It stops waiting when ctx ends.
func (c *localCommitter) syncAll(ctx context.Context, paths []string) error {
	return inBackground(func() error {
		if len(paths) > maxSyncs {
			if err := syncFileSystem(c.lock); !errors.Is(err, errors.ErrUnsupported) {
				return err
			}
		}
		return storage.ForEach(ctx, syncsAtOnce, paths, func(_ context.Context, path string) error { return syncPath(path) })
	}).wait(ctx)
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// mkdirAllSynced makes a directory that will still be there after a power cut.
func mkdirAllSynced(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := mkdirAllSynced(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncPath(filepath.Dir(dir))
}
