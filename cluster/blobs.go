package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"wasmr/cluster/blob"
	"wasmr/cluster/peer"
	"wasmr/cluster/wire"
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

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// hasBlob reports whether a blob is kept for the whole job.
func (h *hosted) hasBlob(hash string) bool {
	path, err := h.blobPath("", hash)
	return err == nil && exists(path)
}

// findBlob turns the name of a blob that has been gathered into its path.
func (h *hosted) findBlob(attempt, name string) (string, error) {
	hash, ok := wire.BlobOf(name)
	if !ok {
		return "", fmt.Errorf("a node reads its own disk only under --data-root, and not at %q", name)
	}
	if h.hasBlob(hash) {
		attempt = ""
	}
	path, err := h.blobPath(attempt, hash)
	if err == nil {
		_, err = os.Stat(path)
	}
	return path, err
}

// placeFor calls keep with the path at which a blob is wanted, unless it is there already.
func (n *Node) placeFor(b wire.Blob, keep func(path string) error) error {
	h, err := n.use(b.Job)
	if err != nil {
		return err
	}
	defer h.users.Done()
	path, err := h.blobPath(b.Attempt, b.Hash)
	if err != nil || exists(path) || h.hasBlob(b.Hash) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return keep(path)
}

func (n *Node) gather(ctx context.Context, blobs wire.Gathering) (missing []string, err error) {
	found := make([]bool, len(blobs))
	var group errgroup.Group
	group.SetLimit(4)
	for i, b := range blobs {
		group.Go(func() error {
			found[i] = true
			return n.placeFor(b, func(path string) error {
				found[i] = n.blobs.Link(b.Hash, path) || n.fetchBlob(ctx, b, path)
				return nil
			})
		})
	}
	err = group.Wait()
	for i, b := range blobs {
		if !found[i] {
			missing = append(missing, b.Hash)
		}
	}
	return missing, err
}

func (n *Node) fetchBlob(ctx context.Context, b wire.Blob, path string) bool {
	for _, holder := range b.Holders {
		if holder == n.name {
			continue
		}
		err := n.fetchFrom(ctx, b.Job, holder, func(ctx context.Context) error {
			return wire.GetBlob.Download(ctx, n.rpc, holder, b, func(r io.Reader) error { return n.blobs.Put(b.Hash, r, b.Size, path) })
		})
		if err == nil {
			n.metrics.blobBytesFetched.Add(b.Size)
			return true
		}
	}
	return false
}

func (n *Node) putBlob(_ context.Context, b wire.Blob, x *peer.Exchange) error {
	rest := &io.LimitedReader{R: x, N: b.Size}
	if err := n.placeFor(b, func(path string) error { return n.blobs.Put(b.Hash, rest, b.Size, path) }); err != nil {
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
	if path, _ := h.blobPath("", b.Hash); h.hasBlob(b.Hash) {
		return sendRange(x, path, 0, b.Size)
	}
	f, err := n.blobs.Read(b.Hash)
	if err != nil {
		return err
	}
	return errors.Join(peer.Copy(x, f, b.Size), f.Close())
}
