package output

import (
	"errors"
	"os"
	"syscall"

	"wasmr/host/offheap"
)

// directPages may wait for the disk at once.
const directPages = 4

// directWriter writes a file around the page cache, in the background. For a file that must reach
// the disk anyway, filling the cache with fresh pages costs more CPU time than formatting its records.
//
// It writes huge pages. Being contiguous, each goes to the disk as one request.
type directWriter struct {
	file       *os.File
	memory     []byte
	filling    []byte
	full, free chan []byte
	failed     chan struct{} // closed once err is set
	done       chan struct{}
	err        error
}

// newDirectWriter returns nil if the file cannot be written directly.
func newDirectWriter(file *os.File) *directWriter {
	memory, err := offheap.Map(directPages * offheap.HugePage)
	if err != nil {
		return nil
	}
	if setDirect(file, true) != nil {
		offheap.Unmap(memory)
		return nil
	}
	d := &directWriter{
		file: file, memory: memory, full: make(chan []byte, directPages), free: make(chan []byte, directPages),
		failed: make(chan struct{}), done: make(chan struct{}),
	}
	for at := 0; at < len(memory); at += offheap.HugePage {
		d.free <- memory[at : at : at+offheap.HugePage]
	}
	d.filling = <-d.free
	go d.drain()
	return d
}

func (d *directWriter) write(b []byte) error {
	for len(b) > 0 {
		n := min(len(b), cap(d.filling)-len(d.filling))
		if d.filling, b = append(d.filling, b[:n]...), b[n:]; len(d.filling) < cap(d.filling) {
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
	defer offheap.Unmap(d.memory)
	close(d.full)
	if <-d.done; d.err != nil {
		return d.err
	}
	if err := setDirect(d.file, false); err != nil {
		return err
	}
	_, err := d.file.Write(d.filling)
	startWriteback(d.file)
	return err
}
