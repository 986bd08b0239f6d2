package coordinator

import (
	"fmt"
	"maps"
	"slices"

	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
)

// blobCopies is on how many nodes each blob of a detached job is kept.
const blobCopies = 2

// detach waits for a standby and copies the job's blobs, so that the job needs neither its client nor
// any one node.
func (c *coordinator) detach() {
	for !c.mayDetach() {
		if !wire.Sleep(c.ctx, term.Tick/10) {
			return
		}
	}
	nodes := c.leased()
	for i, hash := range slices.Sorted(maps.Keys(c.Submission.Blobs)) {
		copies := 0
		var err error
		for j := 0; j < len(nodes) && copies < blobCopies; j++ {
			err = c.keepOnNode(nodes[(i+j)%len(nodes)], hash)
			if err == nil {
				copies++
			}
		}
		if copies == 0 {
			c.stop(fmt.Errorf("cannot put the job's files on any node: %w", err))
			return
		}
	}
	c.detached.Store(true)
}

func (c *coordinator) mayDetach() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	// After a takeover there may be no client, and then none to let go.
	return c.requests.hasClient() && len(c.nodes) > 0 && !c.awaitsStandby
}

// keepOnNode has a node keep a blob for the whole job.
func (c *coordinator) keepOnNode(name, hash string) error {
	missing, err := c.fetchOnNode(c.ctx, name, []wire.Blob{c.blob("", hash)})
	if len(missing) == 0 {
		return err
	}
	return c.upload(c.ctx, name, missing[0])
}
