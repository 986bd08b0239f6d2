package taskhost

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
)

// Roots are the directories that jobs may read as node:///PATH. Each is absolute, and has no link in it.
type Roots []string

// OpenRoots checks and resolves some directories.
func OpenRoots(dirs []string) (roots Roots, _ error) {
	for _, dir := range dirs {
		absolute, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		resolved, err := filepath.EvalSymlinks(absolute)
		if err != nil {
			return nil, err
		}
		if strings.ContainsAny(resolved, `*?[{\`) {
			return nil, fmt.Errorf("%s would be read as a glob", resolved)
		}
		roots = append(roots, resolved)
	}
	return roots, nil
}

// nodeURL is the name by which a user's prefixes know a path under a data root.
func nodeURL(relative string) string { return storage.NodeScheme + path.Join("/", relative) }

// allow reports whether a file, wherever links lead, is under a root and within a user's prefixes.
func (r Roots) allow(user *peer.User, file string) bool {
	resolved, err := filepath.EvalSymlinks(file)
	if err != nil {
		return false
	}
	for _, root := range r {
		relative, err := filepath.Rel(root, resolved)
		if err == nil && filepath.IsLocal(relative) && user.CheckRead(nodeURL(relative)) == nil {
			return true
		}
	}
	return false
}

// resolve returns a file with its path on this node, if the user may read it.
func (r Roots) resolve(user *peer.User, f storage.File) (storage.File, error) {
	f.Path = strings.TrimPrefix(f.Path, storage.NodeScheme)
	if f.Special || !filepath.IsAbs(f.Path) || !r.allow(user, f.Path) {
		return f, fmt.Errorf("%s is not a regular file under %s", f.Path, allowedPlace(user))
	}
	return f, nil
}

func allowedPlace(user *peer.User) string {
	if user == nil {
		return "a --data-root"
	}
	return "the part of a --data-root that user " + user.Name + " may read"
}

// list returns the files that a pattern names under each data root.
func (h *Host) list(ctx context.Context, pattern string) (all []storage.File, _ error) {
	user := peer.Caller(ctx)
	if strings.Contains(pattern, "..") {
		return nil, fmt.Errorf("a path under a data root cannot hold .., as %s does", pattern)
	}
	if err := user.CheckRead(nodeURL(pattern)); err != nil {
		return nil, err
	}
	for _, root := range h.config.Roots {
		files, err := listIfAny(ctx, path.Join(root, pattern))
		if err != nil {
			return nil, fmt.Errorf("node %s: %w", h.name, err)
		}
		for _, f := range files {
			// The message does not name the file, whose name may be none of the caller's business.
			if f.Special || !h.config.Roots.allow(user, f.Path) {
				return nil, fmt.Errorf("node %s: %s leads to something that is not a regular file under %s", h.name, nodeURL(pattern), allowedPlace(user))
			}
			all = append(all, f.Portable())
		}
	}
	return all, nil
}

// listIfAny takes it for no fault that a node has none of an input. Every other error could hide records.
func listIfAny(ctx context.Context, pattern string) ([]storage.File, error) {
	matches, globErr := doublestar.FilepathGlob(pattern, doublestar.WithFailOnIOErrors())
	_, statErr := os.Stat(pattern)
	if globErr == nil && len(matches) == 0 && statErr != nil {
		return nil, nil
	}
	return input.List(ctx, []string{pattern})
}

func (h *Host) cut(ctx context.Context, request wire.CutRequest) (splits []plan.Split, err error) {
	for i, f := range request.Files {
		request.Files[i], err = h.exactVersion(ctx, f)
		if err != nil {
			return nil, fmt.Errorf("node %s: %w", h.name, err)
		}
	}
	request.Options.SpoolDir = ""
	err = local.Cut(ctx, request.Input, request.Files, request.Options, func(split plan.Split) error {
		for i := range split.Pieces {
			split.Pieces[i].File = split.Pieces[i].File.Portable() // any node with a copy may read it
		}
		splits = append(splits, split)
		return nil
	})
	return splits, err
}

// exactVersion gives a listed file the version that it has on this node, which changes even if the
// file is rewritten with the same size and time. A split's digest must, or a stale result could be reused.
func (h *Host) exactVersion(ctx context.Context, listed storage.File) (storage.File, error) {
	listed, err := h.config.Roots.resolve(peer.Caller(ctx), listed)
	if err != nil {
		return listed, err
	}
	now, err := storage.Stat(ctx, listed.Path)
	if err == nil && now.Portable() != listed {
		return now, fmt.Errorf("%s %w", listed.Path, storage.ErrChanged)
	}
	return now, err
}

func (h *Host) sendPiece(ctx context.Context, request wire.PieceRequest, x *peer.Exchange) error {
	piece := request.Piece
	file, err := h.config.Roots.resolve(request.User, piece.File)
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
	if err := errors.Join(err, r.Close()); err != nil {
		return err
	}
	_, err = x.Write(last[:])
	return err
}
