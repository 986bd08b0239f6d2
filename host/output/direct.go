package output

import (
	"errors"
	"os"
	"slices"
	"syscall"

	"wasmr/internal/offheap"
)

// directWriter writes a file around the page cache, in the background. For a file that must reach
// the disk anyway, filling the cache with fresh pages costs more CPU time than formatting its records.
//
// It writes huge pages. Being contiguous, each goes to the disk as one request. Many can wait, so that
// the task goes on while the disk is busy syncing another's file.
type directWriter struct {
	file       *os.File
	filling    []byte
	full, free chan []byte
	failed     chan struct{} // closed once err is set
	done       chan struct{}
	err        error
}

// newDirectWriter returns nil if the file cannot be written directly from that memory.
func newDirectWriter(file *os.File, memory []byte) *directWriter {
	pages := len(memory) / offheap.HugePage
	if pages < 2 || setDirect(file, true) != nil {
		return nil
	}
	d := &directWriter{
		file: file, full: make(chan []byte, pages), free: make(chan []byte, pages),
		failed: make(chan struct{}), done: make(chan struct{}),
	}
	for page := range slices.Chunk(memory[:pages*offheap.HugePage], offheap.HugePage) {
		d.free <- page[:0]
	}
	d.filling = <-d.free
	go d.drain()
	return d
}

func (d *directWriter) write(b []byte) error {
	for len(b) > 0 {
		n := min(len(b), cap(d.filling)-len(d.filling))
		d.filling = append(d.filling, b[:n]...)
		b = b[n:]
		if len(d.filling) < cap(d.filling) {
			break
		}
		d.full <- d.filling
		select {
		case d.filling = <-d.free:
		case <-d.failed:
			d.filling = nil
			return d.err
		}
	}
	return nil
}

func (d *directWriter) drain() {
	defer close(d.done)
	for page := range d.full {
		n, err := d.file.Write(page)
		if errors.Is(err, syscall.EINVAL) && setDirect(d.file, false) == nil { // the file system only pretended
			_, err = d.file.Write(page[n:])
		}
		if err != nil {
			d.err = err
			close(d.failed)
			return
		}
		d.free <- page[:0]
	}
}

// finish writes the tail, which is no whole number of blocks, through the cache.
func (d *directWriter) finish() error {
	close(d.full)
	<-d.done
	if d.err != nil {
		return d.err
	}
	err := setDirect(d.file, false)
	if err != nil {
		return err
	}
	_, err = d.file.Write(d.filling)
	startWriteback(d.file)
	return err
}
