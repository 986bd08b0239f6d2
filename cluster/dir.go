package cluster

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"wasmr/cluster/internal/blob"
	"wasmr/host/report/history"
	"wasmr/host/worker"
	"wasmr/internal/scratch"
	"wasmr/internal/usage"
)

// What a node keeps in its directory. Only the id and the history matter: the rest may be deleted
// whenever the node is not running.
const (
	idFile     = "node-id"
	historyDir = "history"
	peersFile  = "peers.json"
	blobsDir   = "wasmr-blobs"
	resultsDir = "wasmr-results"
	scratchDir = "wasmr-scratch"
)

// defaultBlobQuota is how much input a node caches.
const defaultBlobQuota = 10 << 30

func (n *Node) openDir() error {
	if err := n.lockDir(); err != nil {
		return err
	}
	dir := n.config.Dir
	n.history = history.Store{Dir: filepath.Join(dir, historyDir)}
	n.scratch = filepath.Join(dir, scratchDir)
	if err := errors.Join(os.RemoveAll(n.scratch), os.Mkdir(n.scratch, 0o700)); err != nil {
		return err
	}
	n.onClose(func() { _ = os.RemoveAll(n.scratch) })

	var err error
	n.id, err = keepID(filepath.Join(dir, idFile))
	if err != nil {
		return err
	}
	n.blobs, err = blob.Open(filepath.Join(dir, blobsDir), cmp.Or(n.config.BlobQuota, defaultBlobQuota), n.secret.BlobKey)
	return err
}

func (n *Node) startWorkers() error {
	pool, err := worker.NewPool(worker.Config{
		Slots: n.config.Slots, Memory: n.config.Memory, CacheDir: n.config.CacheDir, ScratchDir: n.scratch,
	})
	if err != nil {
		return &usage.Error{Err: err}
	}
	n.pool = pool
	n.onClose(pool.Close)
	return nil
}

// lockDir makes the node's directory if need be, and keeps other nodes out of it.
func (n *Node) lockDir() error {
	if n.config.Dir == "" {
		parent, remove, err := scratch.Temp("")
		if err != nil {
			return err
		}
		n.onClose(remove)
		n.config.Dir = filepath.Join(parent, "node")
	}
	dir, err := filepath.Abs(n.config.Dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return &usage.Error{Err: err}
	}
	lock, err := scratch.LockDir(dir)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return usage.Errorf("another node is using %s; give each its own --dir", dir)
	}
	if err != nil {
		return err
	}
	n.onClose(func() { _ = lock.Close() })
	n.config.Dir = dir
	return nil
}

// keepID returns the id in a file, and makes one if there is none.
func keepID(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	fresh := randomName()
	if id := strings.TrimSpace(string(text)); len(id) == len(fresh) {
		return id, nil
	}
	return fresh, os.WriteFile(path, []byte(fresh+"\n"), 0o600)
}
