package taskhost

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"wasmr/cluster/internal/peer"
	"wasmr/host/job"
)

// transfer is a download from a node, which ends early if the coordinator gives that node up.
type transfer struct {
	source string
	cancel context.CancelCauseFunc
}

func (j *jobState) transferFrom(ctx context.Context, source string, download func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t := &transfer{source, cancel}
	j.mu.Lock()
	j.transfers[t] = true
	j.mu.Unlock()
	err := download(ctx)
	j.mu.Lock()
	delete(j.transfers, t)
	j.mu.Unlock()
	return err
}

func (j *jobState) abandonTransfers(lost []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for t := range j.transfers {
		if slices.Contains(lost, t.source) {
			t.cancel(job.ErrNodeLost)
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
