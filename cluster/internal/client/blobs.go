package client

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"wasmr/abi"
	"wasmr/cluster/internal/blob"
	"wasmr/cluster/internal/wire"
	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/task"
	"wasmr/internal/storage"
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
func withBlobs(ctx context.Context, original *plan.Plan, hasher blob.Hasher) (*plan.Plan, blobs, error) {
	sent := *original
	made := blobs{}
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
	for file := range sent.Program.Parts {
		addFile(&file.Path)
	}
	sent.Files = slices.Clone(sent.Files)
	sent.Inputs = slices.Clone(sent.Inputs)
	for i := range sent.Files {
		addFile(&sent.Files[i].File.Path)
	}
	for i := range sent.Inputs {
		splits := slices.Clone(sent.Inputs[i].Splits)
		sent.Inputs[i].Splits = splits
		for j := range splits {
			if slices.ContainsFunc(splits[j].Pieces, isLocal) {
				group.Go(func() error { return intoBlob(&splits[j], add) })
			}
		}
	}
	return &sent, made, group.Wait()
}

// intoBlob makes one blob of a split's local pieces, and points them at their places in it.
func intoBlob(split *plan.Split, add func([]input.Piece) (string, error)) error {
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
	possible := !slices.ContainsFunc(replay.Sides, func(side task.Side) bool { return side.Broadcast })
	// local returns the piece that starts at an offset in a blob.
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
	for file := range replay.SharedFiles {
		*file = local(file.Path, 0).File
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
