package taskhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"wasmr/cluster/internal/blob"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
)

// blobFetchesAtOnce bounds the blobs that one request fetches side by side.
const blobFetchesAtOnce = 4

// blobPath is where a blob is kept for an attempt, or with none for the whole job.
func (j *jobState) blobPath(attempt, hash string) (string, error) {
	if !blob.Valid(hash) {
		return "", fmt.Errorf("%q is not a hash", hash)
	}
	if attempt == "" {
		return filepath.Join(j.dir, hash), nil
	}
	return filepath.Join(j.attemptDir(attempt, inputDir), hash), checkAttempt(attempt)
}

func (j *jobState) blobID(hash string) blob.ID { return blob.ID{Owner: j.owner, Hash: hash} }

// jobBlob returns the path of a blob that is kept for the whole job, if it is.
func (j *jobState) jobBlob(hash string) (string, bool) {
	path, err := j.blobPath("", hash)
	return path, err == nil && exists(path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (h *Host) hasBlob(j *jobState, hash string) bool {
	_, kept := j.jobBlob(hash)
	return kept || h.config.Blobs.Has(j.blobID(hash))
}

// place calls put with the path at which a blob is wanted, unless the job has it on this node already.
func (h *Host) place(b wire.Blob, put func(j *jobState, path string) error) error {
	j, err := h.use(b.Job)
	if err != nil {
		return err
	}
	defer j.release()
	path, err := j.blobPath(b.Attempt, b.Hash)
	if err != nil || exists(path) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if kept, ok := j.jobBlob(b.Hash); ok {
		return blob.Link(kept, path)
	}
	return put(j, path)
}

func (h *Host) fetchBlobs(ctx context.Context, blobs []wire.Blob) (missing []string, _ error) {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(blobFetchesAtOnce)
	for _, b := range blobs {
		group.Go(func() error {
			return h.place(b, func(j *jobState, path string) error {
				found, err := h.fetchBlob(ctx, j, b, path)
				if !found {
					mu.Lock()
					defer mu.Unlock()
					missing = append(missing, b.Hash)
				}
				return err
			})
		})
	}
	err := group.Wait()
	return missing, err
}

// fetchBlob puts a blob at path, from the cache or a peer. Only a fault of this node is an error: the
// coordinator takes a blob that is not found for one that its holders have lost.
func (h *Host) fetchBlob(ctx context.Context, j *jobState, b wire.Blob, path string) (found bool, _ error) {
	cache, id := h.config.Blobs, j.blobID(b.Hash)
	if cache.Link(id, path) {
		return true, nil
	}
	save := func(r io.Reader) error { return cache.Put(id, r, b.Size, path) }
	for _, holder := range b.Holders {
		if holder == h.name {
			continue
		}
		err := j.transferFrom(ctx, holder, func(ctx context.Context) error {
			return wire.GetBlob.Download(ctx, h.config.RPC, holder, b, save)
		})
		if err == nil {
			h.config.Metrics.BlobBytesFetched.Add(float64(b.Size))
			return true, nil
		}
		if peer.IsOwnDisk(err) {
			return false, err
		}
	}
	return false, nil
}

func (h *Host) putBlob(_ context.Context, b wire.Blob, x *peer.Exchange) error {
	rest := &io.LimitedReader{R: x, N: b.Size}
	put := h.config.Blobs.Put
	if b.Attempt != "" {
		put = h.config.Blobs.PutInPlace // the attempt may be reading it already
	}
	err := h.place(b, func(j *jobState, path string) error { return put(j.blobID(b.Hash), rest, b.Size, path) })
	if err != nil {
		return err
	}
	h.config.Metrics.BlobBytesUploaded.Add(float64(max(b.Size, 0)))
	return peer.Copy(io.Discard, rest, rest.N) // if it was here already
}

func (h *Host) sendBlob(_ context.Context, b wire.Blob, x *peer.Exchange) error {
	j, err := h.use(b.Job)
	if err != nil {
		return err
	}
	defer j.release()
	if path, ok := j.jobBlob(b.Hash); ok {
		return sendRange(x, path, 0, b.Size)
	}
	f, err := h.config.Blobs.Read(j.blobID(b.Hash))
	if err != nil {
		return err
	}
	return errors.Join(peer.Copy(x, f, b.Size), f.Close())
}
