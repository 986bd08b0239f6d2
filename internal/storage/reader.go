package storage

import (
	"context"
	"io"
	"sync"
)

const maxReadAhead = 16 << 20

// remoteReader reads a file in a store. Each request costs a round trip, so while reads follow on
// from one another, it asks for more and more ahead.
type remoteReader struct {
	ctx  context.Context
	from source
	file File

	mu     sync.Mutex
	held   buffer
	heldAt int64
}

func (r *remoteReader) ReadAt(b []byte, offset int64) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for n < len(b) {
		at, end := offset+int64(n), r.heldAt+int64(len(r.held))
		if at >= r.file.Size {
			return n, io.EOF
		}
		if at < r.heldAt || at >= end {
			want := len(b) - n
			if at == end {
				want = max(want, min(4*len(r.held), maxReadAhead))
			}
			data, err := readRange(r.ctx, r.from, r.file, Range{at, min(int64(want), r.file.Size-at)})
			if err != nil {
				return n, err
			}
			r.held, r.heldAt = data, at
		}
		n += copy(b[n:], r.held[at-r.heldAt:])
	}
	return n, nil
}

// Close has nothing to check, since every download does.
func (r *remoteReader) Close() error { return nil }

// readRange returns a new buffer, because a cancelled download may go on writing for a moment.
func readRange(ctx context.Context, from source, f File, r Range) (buffer, error) {
	data := make(buffer, r.Length)
	if err := from.download(ctx, f, r, data); err != nil {
		return nil, err
	}
	return data, nil
}

type buffer []byte

func (b buffer) WriteAt(data []byte, offset int64) (int, error) { return copy(b[offset:], data), nil }
