package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/input"
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

func (n *Node) openRoots() error {
	for _, root := range n.config.DataRoots {
		resolved, err := filepath.Abs(root)
		if err == nil {
			resolved, err = filepath.EvalSymlinks(resolved)
		}
		if err != nil {
			return usage.Errorf("--data-root: %v", err)
		}
		if strings.ContainsAny(resolved, `*?[{\`) {
			return usage.Errorf("--data-root %s would be read as a glob", resolved)
		}
		n.roots = append(n.roots, resolved)
	}
	return nil
}

// underRoot returns a file with its path on this node, unless it lies outside the data roots or
// leads there through a link.
func (n *Node) underRoot(f storage.File) (storage.File, error) {
	f.Path = strings.TrimPrefix(f.Path, storage.NodeScheme)
	resolved, err := filepath.EvalSymlinks(f.Path)
	for _, root := range n.roots {
		if relative, errRel := filepath.Rel(root, resolved); err == nil && errRel == nil && filepath.IsLocal(relative) && !f.Special {
			return f, nil
		}
	}
	return f, fmt.Errorf("%s is not a regular file under a --data-root of node %s", f.Path, n.name)
}

// list returns the files that patterns name under each data root.
func (n *Node) list(ctx context.Context, patterns []string) (all []storage.File, _ error) {
	for _, pattern := range patterns {
		if strings.Contains(pattern, "..") {
			return nil, fmt.Errorf("a path under a data root cannot hold .., as %s does", pattern)
		}
		for _, root := range n.roots {
			full := path.Join(root, pattern)
			// That a node has none of an input is no fault, but every other error could hide records.
			matches, err := doublestar.FilepathGlob(full, doublestar.WithFailOnIOErrors())
			if _, absent := os.Stat(full); err == nil && len(matches) == 0 && absent != nil {
				continue
			}
			files, err := input.List(ctx, []string{full})
			if err != nil {
				return nil, fmt.Errorf("node %s: %w", n.name, err)
			}
			for _, f := range files {
				if _, err := n.underRoot(f); err != nil {
					return nil, err
				}
			}
			all = append(all, files...)
		}
	}
	return all, nil
}

func (n *Node) cut(ctx context.Context, cutting wire.Cutting) (splits []plan.Split, err error) {
	for i, f := range cutting.Files {
		if cutting.Files[i], err = n.underRoot(f); err != nil {
			return nil, err
		}
	}
	cutting.Options.SpoolDir = ""
	err = local.Cut(ctx, cutting.Input, cutting.Files, cutting.Options, func(split plan.Split) error {
		splits = append(splits, split)
		return nil
	})
	return splits, err
}

func (n *Node) sendPiece(ctx context.Context, piece input.Piece, x *peer.Exchange) error {
	file, err := n.underRoot(piece.File)
	if err != nil || piece.Length == 0 {
		return err
	}
	r, err := storage.Open(ctx, file)
	if err != nil {
		return err
	}
	// The last byte is held back until the file is known not to have changed.
	var last [1]byte
	_, err = r.ReadAt(last[:], piece.Offset+piece.Length-1)
	if err == nil || err == io.EOF {
		err = peer.Copy(x, io.NewSectionReader(r, piece.Offset, piece.Length-1), piece.Length-1)
	}
	if err = errors.Join(err, r.Close()); err == nil {
		_, err = x.Write(last[:])
	}
	return err
}
