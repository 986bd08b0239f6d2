package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"wasmr/host/output"
)

// ErrClosedPipe says that whatever read stdout has gone, so the job should stop without a message.
var ErrClosedPipe = errors.New("stdout was closed")

// streamCommitter sends main parts to stdout in task order, each as soon as all before it are sent.
// It sends in the background, so that a slow reader holds up neither tasks nor Ctrl-C.
type streamCommitter struct {
	dir            string
	stdout, stderr io.Writer

	mu      sync.Mutex
	ready   map[int]Attempt // the first attempt accepted for each task
	next    int             // the first task that is not queued to be sent
	sending chan struct{}   // closed when the latest sender is done
	err     error

	// Only the current sender uses these.
	sent      map[int]sentPart
	hasHeader bool
}

type sentPart struct {
	attempt  string
	checksum uint32
}

func beginStream(opts Options) (Committer, error) {
	if err := output.CheckStreams(opts.Spec.Main); err != nil {
		return nil, err
	}
	dir, err := scratchDir(opts.ScratchDir)
	if err != nil {
		return nil, err
	}
	c := &streamCommitter{
		dir: dir, stdout: cmp.Or[io.Writer](opts.Stdout, os.Stdout), stderr: cmp.Or[io.Writer](opts.Stderr, os.Stderr),
		ready: map[int]Attempt{}, sent: map[int]sentPart{}, sending: make(chan struct{}),
	}
	close(c.sending)
	return c, nil
}

func scratchDir(parent string) (string, error) {
	if parent != "" {
		if err := os.MkdirAll(parent, 0o700); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(parent, "output")
}

// SetSpec has nothing to do, since stdout carries no schema.
func (c *streamCommitter) SetSpec(context.Context, output.Spec) error { return nil }

func (c *streamCommitter) AttemptDir(attempt string) string {
	return filepath.Join(c.dir, attemptName(attempt))
}

func (c *streamCommitter) Durable() bool { return false }

func (c *streamCommitter) check(a Attempt) error {
	for _, f := range a.Files {
		if dir := path.Dir(f.Name); dir != "." && dir != output.RejectsDir {
			return fmt.Errorf("the job writes to the named output %q, which stdout cannot carry: give a directory with -o", dir)
		}
	}
	return a.check(c.AttemptDir(a.ID))
}

func (c *streamCommitter) Accept(_ context.Context, a Attempt) error {
	if err := c.check(a); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, taken := c.ready[a.Order]; !taken && a.Order >= 0 {
		c.ready[a.Order] = a
	}
	for {
		next, isReady := c.ready[c.next]
		if !isReady {
			return c.err
		}
		c.next++
		c.enqueue(next, c.send)
	}
}

// enqueue runs step after all earlier steps, unless one of them fails. The caller holds mu.
func (c *streamCommitter) enqueue(a Attempt, step func(Attempt) error) {
	previous, done := c.sending, make(chan struct{})
	c.sending = done
	go func() {
		defer close(done)
		<-previous
		if c.fail(nil) == nil {
			_ = c.fail(step(a))
		}
	}()
}

// fail keeps and returns the first error.
func (c *streamCommitter) fail(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = cmp.Or(c.err, err)
	return c.err
}

func (c *streamCommitter) send(a Attempt) error {
	checksum, err := c.copyMain(c.stdout, a)
	c.sent[a.Order] = sentPart{a.ID, checksum}
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe) {
		return ErrClosedPipe
	}
	return err
}

// copyMain copies an attempt's main part, if it has one, and then frees its space.
func (c *streamCommitter) copyMain(w io.Writer, a Attempt) (checksum uint32, err error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for _, f := range a.Files {
		if path.Dir(f.Name) != "." {
			continue
		}
		local := filepath.Join(c.AttemptDir(a.ID), f.Staged())
		if !c.hasHeader && f.Header > 0 {
			c.hasHeader = true
			err = copyRange(w, local, 0, f.Header)
		}
		if err == nil {
			err = copyRange(io.MultiWriter(sum, w), local, f.Header, f.Size)
		}
		if err := errors.Join(err, os.Remove(local)); err != nil {
			return 0, err
		}
	}
	return sum.Sum32(), nil
}

func copyRange(w io.Writer, path string, from, to int64) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	buf := make([]byte, min(to-from+1, 256<<10))
	n, err := io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(f, from, to-from), buf)
	if err == nil && n < to-from {
		err = fmt.Errorf("%s: %w", path, io.ErrUnexpectedEOF)
	}
	return errors.Join(err, f.Close())
}

// settle sends a winner, or confirms that what was sent for its task is the same.
func (c *streamCommitter) settle(a Attempt) (err error) {
	sent, early := c.sent[a.Order]
	if !early || a.Order < 0 {
		err = c.send(a)
	} else if sent.attempt != a.ID {
		var checksum uint32
		checksum, err = c.copyMain(io.Discard, a)
		if err == nil && checksum != sent.checksum {
			err = fmt.Errorf("task %d ran again and gave other records than stdout has already carried: write to a directory with -o", a.Order)
		}
	}
	for _, f := range a.Files {
		if err == nil && path.Dir(f.Name) == output.RejectsDir {
			err = copyRange(c.stderr, filepath.Join(c.AttemptDir(a.ID), f.Staged()), 0, f.Size)
		}
	}
	return err
}

func (c *streamCommitter) Commit(ctx context.Context, winners []Attempt) error {
	winners = slices.Clone(winners)
	slices.SortStableFunc(winners, func(a, b Attempt) int { return cmp.Compare(a.Order, b.Order) })
	c.mu.Lock()
	for _, a := range winners {
		if c.ready[a.Order].ID != a.ID {
			c.err = cmp.Or(c.err, c.check(a))
		}
		c.enqueue(a, c.settle)
	}
	done := c.sending
	c.mu.Unlock()
	select {
	case <-ctx.Done():
		return c.fail(ctx.Err())
	case <-done:
	}
	if err := c.fail(nil); err != nil {
		return err
	}
	_ = c.Abort()
	return nil
}

func (c *streamCommitter) Abort() error {
	_ = c.fail(context.Canceled)
	return os.RemoveAll(c.dir)
}

// Suspend keeps nothing, since a stream cannot be taken up again.
func (c *streamCommitter) Suspend() error { return c.Abort() }
