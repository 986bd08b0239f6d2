package output

import (
	"errors"
	"os"
	"syscall"
	"unsafe"
)

const (
	hugePage   = 2 << 20
	diskBlock  = 4096
	writeSize  = 256 << 10
	directSize = hugePage * 3 / 4 // leaves an encoder room to finish its batch in the same page
)

// diskWriter writes a file in large pieces. Encoders append to its buffer, to save a copy.
//
// A large file that must reach the disk anyway goes around the page cache, where the system allows
// it. Filling the cache with fresh pages costs more CPU time than formatting the records does.
type diskWriter struct {
	file    *os.File
	durable bool
	buf     []byte
	written int64

	direct   *directWriter
	noDirect bool
}

func (w *diskWriter) size() int64 { return w.written + int64(len(w.buf)) }

func (w *diskWriter) Write(b []byte) (int, error) {
	return len(b), w.advance(append(w.buf, b...))
}

// advance takes back the buffer with more appended to it.
func (w *diskWriter) advance(buf []byte) (err error) {
	if w.buf = buf; len(buf) < writeSize {
		return nil
	}
	if w.durable && w.direct == nil && !w.noDirect {
		w.direct = newDirectWriter(w.file)
		w.noDirect = w.direct == nil
	}
	if w.direct == nil {
		return w.flush()
	}
	w.buf, err = w.direct.write(buf, w.written)
	w.written += int64(len(buf) - len(w.buf))
	return err
}

func (w *diskWriter) flush() error {
	n, err := w.file.WriteAt(w.buf, w.written)
	if w.durable && n > 0 {
		startWriteback(w.file, w.written, int64(n))
	}
	w.written += int64(n)
	w.buf = w.buf[:0]
	return err
}

func (w *diskWriter) Close() error {
	if w.direct == nil {
		return errors.Join(w.flush(), w.file.Close())
	}
	err := w.direct.wait()
	if err == nil {
		err = errors.Join(setDirect(w.file, false), w.flush()) // the tail is no whole number of blocks
	}
	mapping := w.direct.mapping
	w.buf, w.direct = nil, nil
	return errors.Join(err, w.file.Close(), syscall.Munmap(mapping))
}

// directWriter fills one huge page while the other is written. Being contiguous, a huge page goes
// to the disk as one request, where small pages would take hundreds of segments.
type directWriter struct {
	file          *os.File
	mapping       []byte
	filling, busy []byte
	pending       chan error
}

// newDirectWriter returns nil if the file cannot be written directly.
func newDirectWriter(file *os.File) *directWriter {
	mapping, err := syscall.Mmap(-1, 0, 3*hugePage, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	if setDirect(file, true) != nil {
		_ = syscall.Munmap(mapping)
		return nil
	}
	pages := mapping[-uintptr(unsafe.Pointer(&mapping[0]))%hugePage:][:2*hugePage]
	preferHugePages(pages)
	return &directWriter{file: file, mapping: mapping, filling: pages[:hugePage:hugePage], busy: pages[hugePage : 2*hugePage : 2*hugePage]}
}

// write starts to write most of buf, and returns the rest in a buffer to go on with.
func (d *directWriter) write(buf []byte, offset int64) ([]byte, error) {
	for len(buf) >= directSize {
		blocks := d.filling[:min(len(buf), hugePage)&^(diskBlock-1)]
		if &buf[0] != &blocks[0] {
			copy(blocks, buf)
		}
		if err := d.wait(); err != nil {
			return nil, err
		}
		d.pending = make(chan error, 1)
		go d.writeAt(blocks, offset, d.pending)
		d.filling, d.busy = d.busy, d.filling
		buf, offset = buf[len(blocks):], offset+int64(len(blocks))
	}
	if len(buf) > 0 && &buf[0] == &d.filling[0] {
		return buf, nil
	}
	return append(d.filling[:0], buf...), nil
}

func (d *directWriter) writeAt(blocks []byte, offset int64, done chan<- error) {
	_, err := d.file.WriteAt(blocks, offset)
	if errors.Is(err, syscall.EINVAL) && setDirect(d.file, false) == nil { // it wants larger blocks
		_, err = d.file.WriteAt(blocks, offset)
	}
	done <- err
}

func (d *directWriter) wait() error {
	if d.pending == nil {
		return nil
	}
	err := <-d.pending
	d.pending = nil
	return err
}
