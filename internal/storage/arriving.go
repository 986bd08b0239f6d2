package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
)

// arrivingReader reads a local file that another process is still writing. It does not expose the
// *os.File, so that nobody maps bytes that are not there yet.
type arrivingReader struct {
	ctx  context.Context
	file File

	mu      sync.Mutex
	opened  *os.File // nil until the file exists
	arrived int64
}

func (r *arrivingReader) ReadAt(b []byte, offset int64) (int, error) {
	file, err := r.await(min(offset+int64(len(b)), r.file.Size))
	if err != nil {
		return 0, err
	}
	return file.ReadAt(b, offset)
}

// await returns the file once it has size bytes.
func (r *arrivingReader) await(size int64) (*os.File, error) {
	for {
		file, err := r.poll(size)
		if file != nil || err != nil {
			return file, err
		}
		select {
		case <-r.ctx.Done():
			return nil, r.ctx.Err()
		case <-time.After(time.Millisecond):
		}
	}
}

// poll returns nil if the file does not have size bytes yet.
func (r *arrivingReader) poll(size int64) (*os.File, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.opened == nil {
		file, err := os.Open(r.file.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		r.opened = file
	}
	if r.arrived >= size {
		return r.opened, nil
	}
	info, err := r.opened.Stat()
	if err != nil {
		return nil, err
	}
	r.arrived = info.Size()
	switch {
	case r.arrived >= size:
		return r.opened, nil
	case info.Sys().(*syscall.Stat_t).Nlink == 0:
		return nil, fmt.Errorf("cannot read %s: its upload was broken off", r.file.Path)
	}
	return nil, nil
}

func (r *arrivingReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.opened == nil {
		return nil
	}
	return r.opened.Close()
}
