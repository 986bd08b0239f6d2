package cluster

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"wasmr/cluster/internal/peer"
	"wasmr/host/job"
)

// fetch is a transfer from a node, which ends early if the coordinator gives that node up.
type fetch struct {
	source string
	cancel context.CancelCauseFunc
}

func (h *hosted) fetchFrom(ctx context.Context, source string, transfer func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	f := &fetch{source, cancel}
	h.mu.Lock()
	h.fetches[f] = true
	h.mu.Unlock()
	err := transfer(ctx)
	cancel(nil)
	h.mu.Lock()
	delete(h.fetches, f)
	h.mu.Unlock()
	return err
}

func (h *hosted) abandonFetches(lost []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for f := range h.fetches {
		if slices.Contains(lost, f.source) {
			f.cancel(job.ErrNodeLost)
		}
	}
}

func sendRange(w io.Writer, path string, offset, length int64) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(peer.Copy(w, io.NewSectionReader(f, offset, length), length), f.Close())
}

func saveTo(path string, size int64) func(io.Reader) error {
	return func(r io.Reader) error {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		return errors.Join(peer.Copy(f, r, size), f.Close())
	}
}
