package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
	"wasmr/host/job"
	"wasmr/host/output"
	"wasmr/internal/offheap"
)

// serve does what the coordinator has asked, and replies until that arrives or is no longer wanted.
func (f *follower) serve(ctx context.Context, request wire.ClientRequest) {
	var err error
	switch {
	case request.Upload != nil:
		err = f.upload(ctx, request.Node, *request.Upload)
	case request.Collect != nil:
		err = f.collect(ctx, request)
	case request.Commit != nil:
		select {
		case <-f.commit.done:
			err = f.commit.err
		case <-ctx.Done():
			return
		}
	}
	reply := wire.ClientReply{Job: f.id, Term: f.term, Number: request.Number}
	if err != nil {
		reply.Error = err.Error()
	}
	for ctx.Err() == nil {
		if _, err := wire.Reply.Call(ctx, f.rpc, f.term.Coordinator, reply); err == nil {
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
func (f *follower) collect(ctx context.Context, request wire.ClientRequest) (err error) {
	finished := *request.Collect
	dir := f.Output.AttemptDir(finished.Attempt)
	files := finished.Result.Files
	if len(files) > 0 {
		which := wire.FilesRequest{Job: f.id, Attempt: finished.Attempt}
		err = wire.GetFiles.Download(ctx, f.rpc, request.Node, which, func(r io.Reader) error { return f.save(r, dir, files) })
	}
	if err != nil && !peer.IsOwnDisk(err) {
		_ = os.RemoveAll(dir) // the commit clears it otherwise
		return err
	}
	if err == nil {
		err = f.Output.Accept(ctx, commit.Attempt{ID: finished.Attempt, Order: request.Order, Files: files})
	}
	if err != nil {
		f.abort(err)
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Submission.Done = append(f.Submission.Done, finished)
	return nil
}

func (f *follower) save(r io.Reader, dir string, files []output.File) error {
	for _, file := range files {
		if !filepath.IsLocal(file.Name) || !filepath.IsLocal(file.Staged()) {
			return fmt.Errorf("a node lists the impossible file %q", file.Name)
		}
		if err := f.saveFile(r, filepath.Join(dir, file.Staged()), file.Size); err != nil {
			return err
		}
	}
	return nil
}

// writeQueue holds a file's bytes on their way to the disk. Go starts an object so large on a page.
type writeQueue [2 * offheap.HugePage]byte

var writeQueues = sync.Pool{New: func() any { return new(writeQueue) }}

func (f *follower) saveFile(r io.Reader, path string, size int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	var to io.WriteCloser = file
	if f.durable && size >= offheap.HugePage {
		queue := writeQueues.Get().(*writeQueue)
		defer writeQueues.Put(queue)
		to = output.NewDurableWriter(file, queue[:])
	}
	return errors.Join(peer.Copy(to, r, size), to.Close())
}
