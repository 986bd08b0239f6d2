package output

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"wasmr/host/format"
	"wasmr/host/format/table"
	"wasmr/internal/offheap"
)

// Parts writes the files of one attempt. The main part is written as it is emitted. Records for
// other directories wait in a buffer, and Close writes their files one at a time, so that any
// number of paths and partitions needs three open files and one compressor.
type Parts struct {
	dir, part string
	spec      Spec
	ownsMain  bool
	queue     []byte

	routes  map[string]*route       // by the name of the output
	paths   map[string]*route       // by each emit_to path that has been checked
	main    *partFile               // nil until it is needed
	waiting map[string]*pendingFile // by directory
	buffer  fileBuffer
	made    []string // files to remove if the attempt is abandoned
}

// NewParts returns a writer of files named part, such as "part-r-00000", which it stages in dir. If
// main is set, the main part is made even when it is empty, unless the output is lazy or partitioned.
func NewParts(dir, part string, spec Spec, main bool) *Parts {
	return &Parts{
		dir: dir, part: part, spec: spec, ownsMain: main,
		routes:  map[string]*route{},
		paths:   map[string]*route{},
		waiting: map[string]*pendingFile{},
		buffer:  fileBuffer{dir: dir},
	}
}

// maxQueue is what a task formats in the time that a sync holds up the disk.
const maxQueue = 32 << 20

// Borrow takes some memory, which must start on a page, for output that waits for the disk. It
// returns the rest. The memory is in use until Close or Abort.
func (p *Parts) Borrow(memory []byte) (rest []byte) {
	size := min(len(memory)/2, maxQueue) &^ (offheap.HugePage - 1)
	if !p.spec.Durable {
		size = 0
	}
	p.queue = memory[:size]
	return memory[size:]
}

// Write takes an untrusted ABI batch of `key value` records for the main output, whose path is "",
// or for an emit_to path, and counts them. After an error the caller must Abort.
func (p *Parts) Write(path string, records []byte) (n int, err error) {
	if len(records) == 0 {
		return 0, nil
	}
	r, err := p.routeOf(path)
	switch {
	case err != nil:
		return 0, err
	case r.partitioner != nil:
		return r.partitioner.split(path, records, func(dir string, records []byte) error {
			_, err := p.writeLater(dir, r.encoder, records)
			return err
		})
	case path != "":
		return p.writeLater(path, r.encoder, records)
	}
	err = p.openMain()
	if err != nil {
		return 0, err
	}
	return p.main.write(records)
}

// Guarded returns how many CSV cells have been guarded against spreadsheets.
func (p *Parts) Guarded() (cells int64) {
	for _, r := range p.routes {
		cells += r.encoder.Guarded
	}
	return cells
}

func (p *Parts) routeOf(path string) (r *route, err error) {
	r = p.paths[path]
	if r != nil {
		return r, nil
	}
	if path != "" && pathProblem(path) != "" {
		reason := fmt.Sprintf("cannot write to the path %q: %s", table.Shorten(path, table.MaxShown), pathProblem(path))
		return nil, &table.RecordError{Reason: reason}
	}
	out := p.spec.outputOf(path)
	r = p.routes[out.Name]
	if r == nil {
		r, err = p.spec.newRoute(out)
		if err != nil {
			return nil, err
		}
		p.routes[out.Name] = r
	}
	p.paths[strings.Clone(path)] = r // the caller's string may lie in guest memory
	return r, nil
}

func (p *Parts) openMain() error {
	if p.main != nil {
		return nil
	}
	r, err := p.routeOf("")
	if err == nil {
		p.main, err = p.create("", r.encoder)
	}
	return err
}

func (p *Parts) writeLater(dir string, encoder *format.Encoder, records []byte) (int, error) {
	file := p.waiting[dir]
	if file == nil {
		if len(p.waiting) >= MaxPaths {
			return 0, &table.RecordError{Reason: fmt.Sprintf("one task wrote to more than %d paths or partitions", MaxPaths)}
		}
		file = &pendingFile{encoder: encoder}
		p.waiting[strings.Clone(dir)] = file
	}
	return p.buffer.write(file, records)
}

func (p *Parts) create(dir string, encoder *format.Encoder) (*partFile, error) {
	listed := File{Name: path.Join(dir, p.part+encoder.Suffix)}
	local := filepath.Join(p.dir, listed.Staged())
	err := os.MkdirAll(p.dir, 0o777)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(local, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	p.made = append(p.made, local)
	return newPartFile(listed, encoder, &diskWriter{file: file, durable: p.spec.Durable, queue: p.queue})
}

// Close finishes the files and lists them, the main part first. If it fails, it removes them.
func (p *Parts) Close() (files []File, err error) {
	defer p.Abort()
	if p.ownsMain && !p.spec.Main.Lazy && len(p.spec.Main.PartitionBy) == 0 {
		err = p.openMain()
		if err != nil {
			return nil, err
		}
	}
	if p.main != nil {
		file, err := p.main.close()
		p.main = nil
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	for _, dir := range slices.Sorted(maps.Keys(p.waiting)) {
		file, err := p.writeWaiting(dir)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	p.made = nil
	return files, nil
}

func (p *Parts) writeWaiting(dir string) (File, error) {
	part, err := p.create(dir, p.waiting[dir].encoder)
	if err != nil {
		return File{}, err
	}
	err = p.buffer.replay(p.waiting[dir], part.writeEncoded)
	file, closeErr := part.close()
	return file, errors.Join(err, closeErr)
}

// Abort removes what has been written. After a Close that succeeded, it does nothing.
func (p *Parts) Abort() {
	if p.main != nil {
		_, _ = p.main.close()
	}
	p.buffer.close()
	for _, name := range p.made {
		_ = os.Remove(name)
	}
	p.main, p.made = nil, nil
	clear(p.waiting)
}
