package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"wasmr/cluster/internal/wire"
	"wasmr/host/report/counter"
	"wasmr/host/task"
)

// uploadedBytes counts the bytes of blobs that a job's client sent.
var uploadedBytes = counter.ID{Group: counter.GroupIO, Name: "UPLOADED_BYTES"}

func blobsOf(spec *task.Spec) []string {
	var paths []string
	for file := range spec.SharedFiles {
		paths = append(paths, file.Path)
	}
	for piece := range spec.Pieces {
		paths = append(paths, piece.File.Path)
	}
	hashes := map[string]bool{}
	for _, path := range paths {
		if hash, ok := wire.BlobOf(path); ok {
			hashes[hash] = true
		}
	}
	return slices.Collect(maps.Keys(hashes))
}

// provide has a node get blobs from its cache, else from its peers, else from the client. So input
// travels once, straight to the node that maps it, and a lost blob needs no other handling.
func (c *coordinator) provide(ctx context.Context, node, attempt string, hashes []string) error {
	for len(hashes) > 0 {
		var blobs wire.Gathering
		for _, hash := range hashes {
			blobs = append(blobs, c.blob(attempt, hash))
		}
		missing, err := wire.Gather.Call(ctx, c.node.rpc, node, blobs)
		if err != nil {
			return err
		}
		again := make([]string, len(blobs))
		group, ctx := errgroup.WithContext(ctx)
		for i, b := range blobs {
			if !slices.Contains(missing, b.Hash) {
				c.mu.Lock()
				c.addHolder(b.Hash, node)
				c.mu.Unlock()
				continue
			}
			group.Go(func() error {
				sent, err := c.upload(ctx, node, b)
				if !sent {
					again[i] = b.Hash
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		hashes = slices.DeleteFunc(again, func(hash string) bool { return hash == "" })
	}
	return nil
}

// maxHolders bounds the peers that a node asks for one blob.
const maxHolders = 3

func (c *coordinator) blob(attempt, hash string) wire.Blob {
	plan, path := c.submission.Plan, wire.BlobPath(hash)
	if plan.Program.Module.File.Path == path || plan.Program.Files.File.Path == path || slices.ContainsFunc(plan.Files, func(s task.Side) bool { return s.File.Path == path }) {
		attempt = "" // every attempt needs it
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Asking the latest holders spreads the load of a blob that all nodes need.
	holders := c.liveHolders(hash)
	return wire.Blob{Job: c.id, Attempt: attempt, Hash: hash, Size: c.submission.Blobs[hash], Holders: holders[max(len(holders)-maxHolders, 0):]}
}

func (c *coordinator) addHolder(hash, node string) {
	if !slices.Contains(c.holders[hash], node) {
		c.holders[hash] = append(c.holders[hash], node)
	}
}

func (c *coordinator) liveHolders(hash string) []string {
	return slices.DeleteFunc(slices.Clone(c.holders[hash]), func(name string) bool { return c.links[name] == nil || !c.links[name].enlisted })
}

// upload is a blob that has been asked of the client.
type upload struct {
	ended  <-chan struct{}
	cancel context.CancelFunc
}

// upload has the client send a blob to a node, unless another node has it by now or is about to.
func (c *coordinator) upload(ctx context.Context, node string, b wire.Blob) (sent bool, _ error) {
	wanted, cancel := context.WithCancel(ctx)
	defer cancel()
	mine := &upload{wanted.Done(), cancel}
	switch u := c.uploadOf(node, b, mine); u {
	case nil:
		return false, nil
	case mine:
	default:
		select {
		case <-u.ended:
		case <-ctx.Done():
		}
		return false, ctx.Err()
	}
	err := c.errands.send(wanted, wire.Errand{Node: node, Upload: &b})
	c.mu.Lock()
	if delete(c.uploads, b.Hash); err == nil {
		c.addHolder(b.Hash, node)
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

// uploadOf forgets the holders from which a node could not get a blob. It returns nil if there are
// others, or else the blob's upload, which is mine if none was under way.
func (c *coordinator) uploadOf(node string, b wire.Blob, mine *upload) *upload {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holders[b.Hash] = slices.DeleteFunc(c.holders[b.Hash], func(name string) bool { return name == node || slices.Contains(b.Holders, name) })
	if len(c.liveHolders(b.Hash)) > 0 {
		return nil
	}
	c.uploads[b.Hash] = cmp.Or(c.uploads[b.Hash], mine)
	return c.uploads[b.Hash]
}
