package coordinator

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
	"wasmr/host/report/counter"
	"wasmr/internal/storage"
)

// A node gets a blob from its cache, else from a peer, else from the client. So input travels once,
// straight to the node that maps it, and a lost blob needs no other handling. The list of a blob's
// holders is only a hint: a holder that does not give the blob is struck off. At most one upload of a
// blob is under way, and other nodes that want it wait for that, and then fetch it from each other.

const (
	// maxHolders bounds the peers that a node asks for one blob.
	maxHolders = 3
	// uploadingAttempts times uploadsPerAttempt is within what a client sends at once.
	uploadingAttempts = 8
	uploadsPerAttempt = 2
)

// uploadedBytes counts the bytes of blobs that a job's client sent.
var uploadedBytes = counter.ID{Group: counter.GroupIO, Name: "UPLOADED_BYTES"}

// blobsOf returns the blobs that an attempt reads, each once: those that all attempts share, and those
// of its input, in the order in which it reads them.
func (c *coordinator) blobsOf(work *job.Work) (shared, input []wire.Blob) {
	seen := map[string]bool{}
	add := func(blobs []wire.Blob, file *storage.File, attempt string) []wire.Blob {
		hash, ok := wire.BlobOf(file.Path)
		if !ok || seen[hash] {
			return blobs
		}
		seen[hash] = true
		return append(blobs, c.blob(attempt, hash))
	}
	for file := range work.Spec.SharedFiles {
		shared = add(shared, file, "")
	}
	for piece := range work.Spec.Pieces {
		input = add(input, &piece.File, work.Attempt)
	}
	return shared, input
}

func (c *coordinator) blob(attempt, hash string) wire.Blob {
	return wire.Blob{Job: c.id, Attempt: attempt, Hash: hash, Size: c.Submission.Blobs[hash]}
}

// fetchOnNode has a node get blobs from its cache or its peers, and returns those that it could not.
func (c *coordinator) fetchOnNode(ctx context.Context, name string, blobs []wire.Blob) (missing []wire.Blob, _ error) {
	if len(blobs) == 0 {
		return nil, nil
	}
	c.mu.Lock()
	for i := range blobs {
		// Asking the latest holders spreads the load of a blob that all nodes need.
		holders := c.liveHolders(blobs[i].Hash)
		blobs[i].Holders = holders[max(len(holders)-maxHolders, 0):]
	}
	c.mu.Unlock()
	notFound, err := wire.FetchBlobs.Call(ctx, c.service.RPC, name, blobs)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range blobs {
		if !slices.Contains(notFound, b.Hash) {
			c.addHolder(b.Hash, name)
			continue
		}
		missing = append(missing, b)
		c.holders[b.Hash] = slices.DeleteFunc(c.holders[b.Hash], func(holder string) bool {
			return holder == name || slices.Contains(b.Holders, holder)
		})
	}
	return missing, nil
}

func (c *coordinator) addHolder(hash, name string) {
	if !slices.Contains(c.holders[hash], name) {
		c.holders[hash] = append(c.holders[hash], name)
	}
}

func (c *coordinator) liveHolders(hash string) []string {
	return slices.DeleteFunc(slices.Clone(c.holders[hash]), func(name string) bool { return c.nodes[name] == nil })
}

func (c *coordinator) uploadInOrder(ctx context.Context, name string, blobs []wire.Blob) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(uploadsPerAttempt)
	for _, b := range blobs {
		group.Go(func() error { return c.upload(ctx, name, b) })
	}
	return group.Wait()
}

// upload puts a blob on a node that could not fetch it: from the client, or from a node that has it by now.
func (c *coordinator) upload(ctx context.Context, name string, b wire.Blob) error {
	for {
		sent, err := c.uploadOrWait(ctx, name, b)
		if sent || err != nil {
			return err
		}
		missing, err := c.fetchOnNode(ctx, name, []wire.Blob{b})
		if len(missing) == 0 {
			return err
		}
	}
}

// upload is a blob that has been asked of the client.
type upload struct {
	ended  <-chan struct{}
	cancel context.CancelFunc
}

// uploadOrWait has the client send a blob. It reports false if some other node may have the blob by now.
func (c *coordinator) uploadOrWait(ctx context.Context, name string, b wire.Blob) (sent bool, _ error) {
	wanted, cancel := context.WithCancel(ctx)
	defer cancel()
	c.mu.Lock()
	held := len(c.liveHolders(b.Hash)) > 0
	other := c.uploads[b.Hash]
	if !held && other == nil {
		c.uploads[b.Hash] = &upload{wanted.Done(), cancel}
	}
	c.mu.Unlock()
	if held {
		return false, nil
	}
	if other != nil {
		select {
		case <-other.ended:
		case <-ctx.Done():
		}
		return false, ctx.Err()
	}

	err := c.requests.send(wanted, wire.ClientRequest{Node: name, Upload: &b})
	c.mu.Lock()
	delete(c.uploads, b.Hash)
	if err == nil {
		c.addHolder(b.Hash, name)
	}
	c.mu.Unlock()
	switch {
	case err == nil:
		c.driver.Load().Count(uploadedBytes, b.Size)
		return true, nil
	case wanted.Err() != nil:
		return false, ctx.Err()
	}
	return false, err
}
