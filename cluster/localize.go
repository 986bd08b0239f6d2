package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/cluster/wire"
	"wasmr/host/input"
	"wasmr/host/job"
	"wasmr/host/storage"
	"wasmr/host/task"
)

// localFiles points a spec at files on this node. No path in a request is used as it stands.
func (n *Node) localFiles(ctx context.Context, h *hosted, attempt string, spec *task.Spec) (err error) {
	// A Streaming job's modules are side files, and the node's workers refuse its native commands.
	if spec.Code.Stream == nil {
		if spec.Code.Module, err = h.findBlob(attempt, spec.Code.Module); err != nil {
			return err
		}
	}
	for i := range spec.Sides {
		if side := &spec.Sides[i]; side.Broadcast {
			side.Path = ""
		} else if side.Path, err = h.findBlob(attempt, side.Path); err != nil {
			return err
		}
	}
	dir, _ := h.attemptDir(attempt, inputDir)
	for i, split := range spec.Splits {
		for j := range split.Pieces {
			switch piece := &split.Pieces[j]; {
			case piece.Format == abi.FormatRange:
				piece.File = storage.File{}
			case strings.HasPrefix(piece.File.Path, job.NodeScheme):
				err = n.localPiece(ctx, piece, filepath.Join(dir, fmt.Sprintf("copy-%d-%d", i, j)))
			case !storage.IsRemote(piece.File.Path):
				piece.File.Path, err = h.findBlob(attempt, piece.File.Path)
			}
			if err != nil {
				return err
			}
		}
	}
	return job.FetchRemote(ctx, spec, dir)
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
