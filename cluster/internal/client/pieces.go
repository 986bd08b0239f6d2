package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"wasmr/host/input"
	"wasmr/internal/storage"
)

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
		n, err = r.readPiece(p)
		if err != nil {
			n, r.err = 0, fmt.Errorf("cannot read %s: %w", name, err)
		}
	}
	return n, r.err
}

func (r *piecesReader) readPiece(p []byte) (n int, err error) {
	piece := r.pieces[0]
	if r.file == nil {
		r.file, err = storage.Open(r.ctx, piece.File)
		if err != nil {
			return 0, err
		}
	}
	p = p[:min(int64(len(p)), piece.Length-r.done)]
	n, err = r.file.ReadAt(p, piece.Offset+r.done)
	if n == len(p) {
		err = nil
	} else if err == io.EOF {
		err = storage.ErrChanged
	}
	r.done += int64(n)
	if r.done == piece.Length {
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
