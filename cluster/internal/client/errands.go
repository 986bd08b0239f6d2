package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
	"wasmr/host/job"
	"wasmr/host/output"
)

func (f *follower) runErrand(ctx context.Context, term wire.Term, errand wire.Errand) {
	var err error
	switch {
	case errand.Upload != nil:
		err = f.upload(ctx, errand.Node, *errand.Upload)
	case errand.Collect != nil:
		err = f.collect(ctx, errand)
	case errand.Commit != nil:
		select {
		case <-f.commit.done:
			err = f.commit.err
		case <-ctx.Done():
		}
	}
	settlement := wire.Settlement{Job: f.session.Plan.ID, Term: term, Number: errand.Number}
	if err != nil {
		settlement.Error = err.Error()
	}
	for ctx.Err() == nil {
		if _, err := wire.Settle.Call(ctx, f.rpc, term.Coordinator, settlement); err == nil {
			return
		}
		wire.Sleep(ctx, searchEvery)
	}
}

func (f *follower) upload(ctx context.Context, node string, b wire.Blob) error {
	pieces, ok := f.blobs[b.Hash]
	if !ok {
		return fmt.Errorf("the job has no blob %s", b.Hash)
	}
	r := &piecesReader{ctx: ctx, pieces: pieces}
	err := wire.PutBlob.Upload(ctx, f.rpc, node, b, r, sizeOf(pieces))
	if local := r.close(); local != nil && job.IOFailure(local).Cause.Permanent() {
		f.abort(local)
	}
	return err
}

// collect fetches an attempt's files to where the commit will find them.
func (f *follower) collect(ctx context.Context, errand wire.Errand) (err error) {
	finished, committer := *errand.Collect, f.session.Committer
	dir, files := committer.AttemptDir(finished.Attempt), finished.Result.Files
	if len(files) > 0 {
		request := wire.Files{Job: f.session.Plan.ID, Attempt: finished.Attempt}
		err = wire.GetFiles.Download(ctx, f.rpc, errand.Node, request, func(r io.Reader) error { return save(r, dir, files) })
	}
	if err != nil && !peer.IsOwnDisk(err) {
		_ = os.RemoveAll(dir) // the commit clears it otherwise
		return err
	}
	if err == nil {
		err = committer.Accept(ctx, commit.Attempt{ID: finished.Attempt, Order: errand.Order, Files: files})
	}
	if err != nil {
		f.abort(err)
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.submission.Done = append(f.submission.Done, finished)
	return nil
}

func save(r io.Reader, dir string, files []output.File) error {
	for _, file := range files {
		if !filepath.IsLocal(file.Name) {
			return fmt.Errorf("a node lists the impossible file %q", file.Name)
		}
		path := filepath.Join(dir, file.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		to, err := os.Create(path)
		if err != nil {
			return err
		}
		if err := errors.Join(peer.Copy(to, r, file.Size), to.Close()); err != nil {
			return err
		}
	}
	return nil
}
