package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/input"
	"wasmr/host/job"
	"wasmr/host/local"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// localFiles points a spec at files on this node. No path in a request is used as it stands.
func (n *Node) localFiles(ctx context.Context, h *hosted, attempt string, spec *task.Spec) (err error) {
	for file := range spec.SharedFiles {
		if file.Path, err = h.localBlob(attempt, file.Path); err != nil {
			return err
		}
	}
	dir, _ := h.attemptDir(attempt, inputDir)
	for i, split := range spec.Splits {
		for j := range split.Pieces {
			switch piece := &split.Pieces[j]; {
			case piece.Format == abi.FormatRange:
				piece.File = storage.File{}
			case strings.HasPrefix(piece.File.Path, storage.NodeScheme):
				err = n.localPiece(ctx, piece, filepath.Join(dir, fmt.Sprintf("copy-%d-%d", i, j)))
			case !storage.IsRemote(piece.File.Path):
				piece.File.Path, err = h.localBlob(attempt, piece.File.Path)
			}
			if err != nil {
				return err
			}
		}
	}
	return local.FetchRemote(ctx, spec, dir)
}

// localPiece finds a piece of a file under a data root, here or on a node that has the file.
func (n *Node) localPiece(ctx context.Context, piece *input.Piece, copyPath string) (err error) {
	if slices.Contains(piece.Hosts, n.name) {
		piece.File, err = n.underRoot(piece.File)
		return err
	}
	if err := os.MkdirAll(filepath.Dir(copyPath), 0o700); err != nil {
		return err
	}
	for _, host := range piece.Hosts {
		if err = wire.GetPiece.Download(ctx, n.rpc, host, *piece, saveTo(copyPath, piece.Length)); err == nil {
			piece.File, piece.Offset = storage.File{Path: copyPath}, 0
			return nil
		}
	}
	return fmt.Errorf("cannot read %s: %w", piece.Name, err)
}

// localBlob turns the name of a blob that has been gathered into its path.
func (h *hosted) localBlob(attempt, name string) (string, error) {
	hash, ok := wire.BlobOf(name)
	if !ok {
		return "", fmt.Errorf("a node reads its own disk only under --data-root, and not at %q", name)
	}
	return h.findBlob(attempt, hash)
}

// localSegments points a spec at segments on this node, and returns what each copy stands for.
func (n *Node) localSegments(ctx context.Context, h *hosted, spec *task.Spec) (map[shuffle.Segment]shuffle.Segment, error) {
	lists := [][]shuffle.Segment{spec.Segments}
	for _, split := range spec.Splits {
		lists = append(lists, split.Segments)
	}
	for _, side := range spec.Sides {
		lists = append(lists, side.Segments)
	}
	all := slices.Concat(lists...)
	copies := n.fetchSegments(h, all)
	originals := map[shuffle.Segment]shuffle.Segment{}
	for _, list := range lists {
		for i, s := range list {
			if s.Node == n.name {
				if !h.holds(s) {
					return nil, lost(s, fs.ErrNotExist)
				}
				continue
			}
			err := copies[s].wait(ctx)
			again := err != nil && !errors.Is(err, job.ErrNodeLost) // it may have been a prefetch of long ago
			for ; again && ctx.Err() == nil; again = errors.Is(err, errNotTried) {
				copies = n.fetchSegments(h, append([]shuffle.Segment{s}, all...))
				err = copies[s].wait(ctx)
			}
			if peer.IsOwnDisk(err) {
				return nil, err
			} else if err != nil {
				return nil, lost(s, err)
			}
			list[i], originals[copies[s].local] = copies[s].local, s
		}
	}
	return originals, nil
}
