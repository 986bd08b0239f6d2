package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"wasmr/abi"
	"wasmr/cluster/blob"
	"wasmr/cluster/wire"
	"wasmr/host/input"
	"wasmr/host/job"
	"wasmr/host/storage"
	"wasmr/host/task"
)

// blobs holds, by hash, the pieces of local files that each blob is made of. A split is one blob,
// however many small files it packs.
type blobs map[string][]input.Piece

func sizeOf(pieces []input.Piece) int64 { return input.Split{Pieces: pieces}.Size() }

func (b blobs) sizes() map[string]int64 {
	sizes := map[string]int64{}
	for hash, pieces := range b {
		sizes[hash] = sizeOf(pieces)
	}
	return sizes
}

func isLocal(p input.Piece) bool {
	return p.Format != abi.FormatRange && !storage.IsRemote(p.File.Path)
}

// withBlobs returns a copy of a plan that names blobs in place of this machine's files.
func withBlobs(ctx context.Context, local *job.Plan, hasher blob.Hasher) (*job.Plan, blobs, error) {
	plan, made := *local, blobs{}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	add := func(pieces []input.Piece) (path string, err error) {
		r := &piecesReader{ctx: ctx, pieces: pieces}
		hash, err := hasher.Hash(r, sizeOf(pieces))
		mu.Lock()
		defer mu.Unlock()
		made[hash] = pieces
		return wire.BlobPath(hash), errors.Join(err, r.close())
	}
	addFile := func(path *string) {
		group.Go(func() error {
			file, err := storage.Stat(ctx, *path)
			if err == nil {
				*path, err = add([]input.Piece{{Name: *path, File: file, Length: file.Size}})
			}
			return err
		})
	}
	if plan.Code.Stream == nil {
		addFile(&plan.Code.Module)
	}
	plan.Files, plan.Inputs = slices.Clone(plan.Files), slices.Clone(plan.Inputs)
	for i := range plan.Files {
		addFile(&plan.Files[i].Path)
	}
	for i := range plan.Inputs {
		splits := slices.Clone(plan.Inputs[i].Splits)
		plan.Inputs[i].Splits = splits
		for j := range splits {
			if slices.ContainsFunc(splits[j].Pieces, isLocal) {
				group.Go(func() error { return intoBlob(&splits[j], add) })
			}
		}
	}
	return &plan, made, group.Wait()
}

func intoBlob(split *job.Split, add func([]input.Piece) (string, error)) error {
	path, err := add(slices.DeleteFunc(slices.Clone(split.Pieces), func(p input.Piece) bool { return !isLocal(p) }))
	split.Pieces = slices.Clone(split.Pieces)
	var offset int64
	for i := range split.Pieces {
		if p := &split.Pieces[i]; isLocal(*p) {
			p.File, p.Offset = storage.File{Path: path}, offset
			offset += p.Length
		}
	}
	return err
}

// localReplay returns a failed attempt's replay with this machine's paths, or nil if it reads what
// only the nodes had.
func (b blobs) localReplay(replay *task.Spec) *task.Spec {
	if replay == nil {
		return nil
	}
	possible := true
	local := func(path string, offset int64) input.Piece {
		hash, _ := wire.BlobOf(path)
		for _, p := range b[hash] {
			if offset == 0 && (p.Length > 0 || len(b[hash]) == 1) {
				return p
			}
			offset -= p.Length
		}
		possible = false
		return input.Piece{}
	}
	replay.Code.Module = local(replay.Code.Module, 0).File.Path
	for i := range replay.Sides {
		replay.Sides[i].Path = local(replay.Sides[i].Path, 0).File.Path
	}
	for _, split := range replay.Splits {
		for i := range split.Pieces {
			if p := &split.Pieces[i]; p.Length > 0 && p.Format != abi.FormatRange {
				original := local(p.File.Path, p.Offset)
				p.File, p.Offset = original.File, original.Offset
			}
		}
	}
	if !possible {
		return nil
	}
	return replay
}

// piecesReader reads pieces end to end. It keeps its first error, to tell it from the network's.
type piecesReader struct {
	ctx    context.Context
	pieces []input.Piece

	mu   sync.Mutex // net/http may still be reading when a request has failed
	file storage.Reader
	done int64 // of the first piece
	err  error
}

func (r *piecesReader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for n == 0 && r.err == nil && len(p) > 0 {
		if err := r.ctx.Err(); err != nil {
			return 0, err
		}
		if len(r.pieces) == 0 {
			return 0, io.EOF
		}
		name := r.pieces[0].Name
		if n, err = r.readPiece(p); err != nil {
			n, r.err = 0, fmt.Errorf("cannot read %s: %w", name, err)
		}
	}
	return n, r.err
}

func (r *piecesReader) readPiece(p []byte) (n int, err error) {
	piece := r.pieces[0]
	if r.file == nil {
		if r.file, err = storage.Open(r.ctx, piece.File); err != nil {
			return 0, err
		}
	}
	p = p[:min(int64(len(p)), piece.Length-r.done)]
	if n, err = r.file.ReadAt(p, piece.Offset+r.done); n == len(p) {
		err = nil
	} else if err == io.EOF {
		err = storage.ErrChanged
	}
	if r.done += int64(n); r.done == piece.Length {
		err = errors.Join(err, r.file.Close())
		r.file, r.done, r.pieces = nil, 0, r.pieces[1:]
	}
	return n, err
}

// close returns the error that reading met, if any.
func (r *piecesReader) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil {
		_ = r.file.Close() // what was read of it goes unused
	}
	r.file, r.pieces = nil, nil
	return r.err
}
