package taskhost

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// localSegments points a spec at segments on this node, and fetches those that are elsewhere.
func (h *Host) localSegments(ctx context.Context, j *jobState, spec *task.Spec, r *reading) error {
	var remote []*shuffle.Segment
	for s := range spec.AllSegments {
		if s.Node != h.name {
			remote = append(remote, s)
		} else if !j.holds(*s) {
			return lostSegment(*s, fs.ErrNotExist)
		}
	}
	// A failure in the first pass may be that of a prefetch long ago, so only a later one counts.
	for pass := 0; len(remote) > 0; pass++ {
		var err error
		remote, err = h.awaitSegments(ctx, j, remote, r, pass > 0)
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitSegments replaces segments with their copies, and returns those that are worth another try.
func (h *Host) awaitSegments(ctx context.Context, j *jobState, segments []*shuffle.Segment, r *reading, strict bool) (again []*shuffle.Segment, _ error) {
	wanted := make([]shuffle.Segment, len(segments))
	for i, s := range segments {
		wanted[i] = *s
	}
	found, toFetch := j.copies.want(wanted, r)
	h.startFetches(j, toFetch)
	for i, copied := range found {
		select {
		case <-copied.ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		switch err := copied.err; {
		case err == nil:
			*segments[i] = copied.local
			r.byLocal[copied.local] = copied
		case errors.Is(err, errNotTried), !strict && !errors.Is(err, job.ErrNodeLost):
			again = append(again, segments[i])
		case peer.IsOwnDisk(err):
			return nil, err
		default:
			return nil, lostSegment(copied.original, err)
		}
	}
	return again, nil
}

func lostSegment(s shuffle.Segment, err error) error {
	return &task.Failure{Cause: task.LostSegment, Segment: &s, Message: fmt.Sprintf("cannot get a segment from %s: %v", s.Node, err)}
}

// fetchSegments starts to copy other nodes' segments, which no attempt here has asked for yet.
func (h *Host) fetchSegments(j *jobState, segments []shuffle.Segment) {
	_, toFetch := j.copies.want(segments, nil)
	h.startFetches(j, toFetch)
}

func (h *Host) startFetches(j *jobState, files []*copyFile) {
	for _, file := range files {
		j.users.Go(func() { h.fetchFile(j, file) })
	}
}

// errNotTried marks the segments of a batch that come after one that is lost.
var errNotTried = errors.New("not tried")

func (h *Host) fetchFile(j *jobState, file *copyFile) {
	defer j.copies.fetched(file)
	request := wire.SegmentsRequest{Job: j.id}
	for _, copied := range file.copies {
		request.Segments = append(request.Segments, copied.original)
	}
	received := 0
	err := j.transferFrom(j.ctx, file.source, func(ctx context.Context) error {
		return wire.GetSegments.Download(ctx, h.config.RPC, file.source, request, func(r io.Reader) (err error) {
			received, err = h.receiveSegments(j, file, r)
			return err
		})
	})
	for _, copied := range file.copies[received:] {
		j.copies.forget(copied)
		copied.err = err
		close(copied.ready)
		err = errNotTried
	}
}

// receiveSegments makes each copy ready as soon as it has come, and returns how many did.
func (h *Host) receiveSegments(j *jobState, file *copyFile, r io.Reader) (int, error) {
	f, err := os.CreateTemp(j.dir, "copies")
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }() // a write that was lost fails the segment's checksum
	file.path = f.Name()
	var offset int64
	for i, copied := range file.copies {
		var length int64
		if err := binary.Read(r, binary.BigEndian, &length); err != nil {
			return i, err
		}
		if err := peer.Copy(f, r, length); err != nil {
			return i, err
		}
		copied.local = shuffle.Segment{Path: file.path, Offset: offset, Length: length, Block: copied.original.Block}
		close(copied.ready)
		offset += length
		h.config.Metrics.SegmentBytesFetched.Add(float64(length))
	}
	return len(file.copies), nil
}

// holds reports whether a segment's path is one of the job's.
func (j *jobState) holds(s shuffle.Segment) bool {
	relative, err := filepath.Rel(j.dir, s.Path)
	return err == nil && filepath.IsLocal(relative)
}

func (h *Host) sendSegments(_ context.Context, request wire.SegmentsRequest, x *peer.Exchange) error {
	j, err := h.use(request.Job)
	if err != nil {
		return err
	}
	defer j.release()
	for _, s := range request.Segments {
		if !j.holds(s) {
			return fmt.Errorf("node %s has no such segment of job %s", h.name, j.id)
		}
		if err := sendSegment(x, s); err != nil {
			return err
		}
	}
	return nil
}

// sendSegment sends the length first, since only the node that holds a segment may know it.
func sendSegment(w io.Writer, s shuffle.Segment) error {
	s, err := shuffle.Resolve(s)
	if err != nil {
		return err
	}
	if err := binary.Write(w, binary.BigEndian, s.Length); err != nil {
		return err
	}
	return sendRange(w, s.Path, s.Offset, s.Length)
}
