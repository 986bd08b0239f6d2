package taskhost

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"wasmr/abi"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/input"
	"wasmr/host/local"
	"wasmr/host/program"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// localFiles points an attempt's spec at files on this node, or refuses a file that it may not read.
func (h *Host) localFiles(ctx context.Context, j *jobState, request wire.RunRequest) error {
	attempt, spec := request.Work.Attempt, request.Work.Spec
	for file := range spec.SharedFiles {
		if err := j.localBlob("", file); err != nil {
			return err
		}
	}
	if request.User != nil {
		if err := errors.Join(j.verify(spec.Program.Module), j.verify(spec.Program.Files)); err != nil {
			return forbidden(err)
		}
	}
	for _, split := range spec.Splits {
		for i := range split.Pieces {
			if split.Pieces[i].Format == abi.FormatRange {
				split.Pieces[i].File = storage.File{} // it has none, and Pieces passes it over
			}
		}
	}
	dir := j.attemptDir(attempt, inputDir)
	count := 0
	for piece := range spec.Pieces {
		count++
		var err error
		switch piece.File.Place() {
		case storage.OnNodes:
			err = h.localPiece(ctx, j, request.User, piece, filepath.Join(dir, fmt.Sprint("copy-", count)))
		case storage.Remote:
			err = forbidden(request.User.CheckRead(piece.File.Path))
		default:
			err = j.inputBlob(request, &piece.File)
		}
		if err != nil {
			return err
		}
	}
	return local.FetchRemote(storage.WithURLCheck(ctx, func(url string) error { return h.checkURL(request.User, url) }), spec, dir)
}

// checkURL refuses an HTTP request, or a redirect of one, that leaves what the node and the user may read.
func (h *Host) checkURL(user *peer.User, url string) error {
	if !h.config.URLs.Cover(url) {
		return fmt.Errorf("node %s has no --allow-url for %s", h.name, storage.Name(url))
	}
	return user.CheckRead(url)
}

// forbidden makes a refusal fail the job at once, since every node would give the same.
func forbidden(err error) error {
	if err == nil {
		return nil
	}
	return &task.Failure{Cause: task.BadInput, Message: err.Error()}
}

// localBlob turns the name of a blob into its path.
func (j *jobState) localBlob(attempt string, file *storage.File) error {
	hash, ok := wire.BlobOf(file.Path)
	if !ok {
		return forbidden(fmt.Errorf("a node reads its own disk only under --data-root, and not at %q", file.Path))
	}
	if path, kept := j.jobBlob(hash); kept {
		*file = storage.File{Path: path, Size: file.Size}
		return nil
	}
	path, err := j.blobPath(attempt, hash)
	if err != nil {
		return err
	}
	file.Path, file.Version = path, ""
	_, err = os.Stat(path)
	return err
}

// inputBlob is localBlob for a blob that may still be on its way.
func (j *jobState) inputBlob(request wire.RunRequest, file *storage.File) error {
	for _, b := range request.Arriving {
		if file.Path == wire.BlobPath(b.Hash) {
			path, err := j.blobPath(request.Work.Attempt, b.Hash)
			*file = storage.File{Path: path, Size: b.Size, Version: b.Hash, Arriving: true}
			return err
		}
	}
	return j.localBlob(request.Work.Attempt, file)
}

// verify checks the hash that a user states for a part of their program. Workers keep loaded programs
// by those hashes, for all users, so a false one could put one user's code in the place of another's.
func (j *jobState) verify(part program.Part) error {
	j.mu.Lock()
	known := j.verified[part]
	j.mu.Unlock()
	if known || part == (program.Part{}) {
		return nil
	}
	f, err := os.Open(part.File.Path)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if fmt.Sprintf("%x", hash.Sum(nil)) != part.Hash {
		return errors.New("the job's program does not have the hash that the job states")
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.verified[part] = true
	return nil
}

// localPiece finds a piece of a file under a data root, here or on a node that has the file.
func (h *Host) localPiece(ctx context.Context, j *jobState, user *peer.User, piece *input.Piece, copyPath string) (err error) {
	if slices.Contains(piece.Hosts, h.name) {
		piece.File, err = h.config.Roots.resolve(user, piece.File)
		return err
	}
	if err := os.MkdirAll(filepath.Dir(copyPath), 0o700); err != nil {
		return err
	}
	request := wire.PieceRequest{Piece: *piece, User: user}
	err = errors.New("no node holds it")
	for _, host := range piece.Hosts {
		err = j.transferFrom(ctx, host, func(ctx context.Context) error {
			return wire.GetPiece.Download(ctx, h.config.RPC, host, request, saveTo(copyPath, piece.Length))
		})
		if err == nil {
			piece.File, piece.Offset = storage.File{Path: copyPath}, 0
			return nil
		}
	}
	return fmt.Errorf("cannot read %s: %v", piece.Name, err)
}
