package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"wasmr/cluster/internal/blob"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
)

// blobPath is where a blob is kept for an attempt, or with none for the whole job.
func (h *hosted) blobPath(attempt, hash string) (path string, err error) {
	dir := h.dir
	if attempt != "" {
		dir, err = h.attemptDir(attempt, inputDir)
	}
	if !blob.Valid(hash) {
		err = fmt.Errorf("%q is not a hash", hash)
	}
	return filepath.Join(dir, hash), err
}

// findBlob returns the path of a blob that is kept for the whole job, or else for the attempt.
func (h *hosted) findBlob(attempt, hash string) (path string, err error) {
	for _, owner := range []string{"", attempt} {
		if path, err = h.blobPath(owner, hash); err == nil {
			_, err = os.Stat(path)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return path, err
}

// placeFor calls keep with the path at which a blob is wanted, unless it is there already.
func (n *Node) placeFor(b wire.Blob, keep func(h *hosted, path string) error) error {
	h, err := n.use(b.Job)
	if err != nil {
		return err
	}
	defer h.users.Done()
	path, err := h.findBlob(b.Attempt, b.Hash)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return keep(h, path)
}

func (n *Node) gather(ctx context.Context, blobs wire.Gathering) (missing []string, _ error) {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(4)
	for _, b := range blobs {
		group.Go(func() error {
			return n.placeFor(b, func(h *hosted, path string) error {
				if found, err := n.obtain(ctx, h, b, path); found || err != nil {
					return err
				}
				mu.Lock()
				defer mu.Unlock()
				missing = append(missing, b.Hash)
				return nil
			})
		})
	}
	err := group.Wait()
	return missing, err
}

// obtain puts a blob at path, from the cache or a peer. Only a fault of this node is an error.
func (n *Node) obtain(ctx context.Context, h *hosted, b wire.Blob, path string) (found bool, _ error) {
	if n.blobs.Link(b.Hash, path) {
		return true, nil
	}
	for _, holder := range b.Holders {
		if holder == n.name {
			continue
		}
		err := h.fetchFrom(ctx, holder, func(ctx context.Context) error {
			return wire.GetBlob.Download(ctx, n.rpc, holder, b, func(r io.Reader) error { return n.blobs.Put(b.Hash, r, b.Size, path) })
		})
		if err == nil {
			n.metrics.blobBytesFetched.Add(b.Size)
			return true, nil
		}
		if peer.IsOwnDisk(err) {
			return false, err
		}
	}
	return false, nil
}

func (n *Node) putBlob(_ context.Context, b wire.Blob, x *peer.Exchange) error {
	rest := &io.LimitedReader{R: x, N: b.Size}
	if err := n.placeFor(b, func(_ *hosted, path string) error { return n.blobs.Put(b.Hash, rest, b.Size, path) }); err != nil {
		return err
	}
	n.metrics.blobBytesUploaded.Add(b.Size)
	return peer.Copy(io.Discard, rest, rest.N) // if it was here already
}

func (n *Node) sendBlob(_ context.Context, b wire.Blob, x *peer.Exchange) error {
	h, err := n.use(b.Job)
	if err != nil {
		return err
	}
	defer h.users.Done()
	if path, err := h.findBlob("", b.Hash); err == nil {
		return sendRange(x, path, 0, b.Size)
	}
	f, err := n.blobs.Read(b.Hash)
	if err != nil {
		return err
	}
	return errors.Join(peer.Copy(x, f, b.Size), f.Close())
}
