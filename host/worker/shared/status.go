// Package shared is the memory that a worker shares with its supervisor. The supervisor reads
// progress there without the worker's help, which a spinning guest would deny it, and still finds
// the guest's cursor there after a kill.
package shared

import (
	"fmt"
	"math"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"wasmr/internal/offheap"
)

// The file has a header, then one page for each cursor.
const (
	cursors     = 2 // a mapper's or reducer's, and a combiner's
	statusBytes = 256
)

var pageSize = os.Getpagesize()

type header struct {
	ticks, fraction, records atomic.Uint64
	depth                    atomic.Uint32 // which cursor is current
	cursors                  [cursors]struct{ offset, delivered atomic.Uint64 }
	statusSize               atomic.Uint32
	status                   [statusBytes]byte
}

// Status is one process's view of the shared memory.
type Status struct {
	file   *os.File
	memory []byte
	header *header
}

// New makes a shared status in an empty file, which must stay open as long.
func New(file *os.File) (*Status, error) {
	// Writing it now makes a lack of space an error here, and not a signal later.
	if _, err := file.Write(make([]byte, (1+cursors)*pageSize)); err != nil {
		return nil, err
	}
	return Open(file)
}

// Open maps the file of a shared status that another process made.
func Open(file *os.File) (*Status, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, (1+cursors)*pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map a worker's shared status: %w", err)
	}
	return &Status{file, memory, &offheap.View[header](memory)[0]}, nil
}

// Close unmaps the shared status.
func (s *Status) Close() { _ = unix.Munmap(s.memory) }

// Reset clears the shared status for another attempt.
func (s *Status) Reset() { clear(s.memory[:unsafe.Sizeof(header{})]) }

// Tick shows that the host is getting on with the task.
func (s *Status) Tick() { s.header.ticks.Add(1) }

// SetProgress says how much input has been read.
func (s *Status) SetProgress(fraction float64, records int64) {
	s.header.fraction.Store(math.Float64bits(fraction))
	s.header.records.Store(uint64(records))
}

// SetText shows the start of a guest's status text.
func (s *Status) SetText(text string) {
	s.header.statusSize.Store(uint32(copy(s.header.status[:], text)))
}

// Progress returns what SetProgress and SetText were last given.
func (s *Status) Progress() (fraction float64, records int64, status string) {
	h := s.header
	return math.Float64frombits(h.fraction.Load()), int64(h.records.Load()), string(h.status[:min(h.statusSize.Load(), statusBytes)])
}

// Pulse grows, field by field, for as long as the task gets on. A guest cannot make it grow by
// counting records that it was never given.
func (s *Status) Pulse() (ticks, begun uint64) {
	c := s.Current()
	return s.header.ticks.Load(), min(c.Value(), s.header.cursors[c.depth].delivered.Load())
}

// Cursor is where one instance's cursor shows.
type Cursor struct {
	status *Status
	depth  uint32
}

// Enter returns a cleared cursor for an instance that is about to start, and makes it current. A
// nested instance runs while another waits in a host call.
func (s *Status) Enter(nested bool) Cursor {
	c := Cursor{status: s}
	if nested {
		c.depth = 1
	}
	s.header.cursors[c.depth].offset.Store(0)
	c.Deliver(0)
	s.header.depth.Store(c.depth)
	return c
}

// Leave makes the outer cursor current again.
func (c Cursor) Leave() {
	c.status.header.depth.Store(0)
	c.status.Tick()
}

// Current returns the cursor of the instance that is running.
func (s *Status) Current() Cursor { return Cursor{s, s.header.depth.Load() % cursors} }

// Nested reports whether the cursor is a nested instance's.
func (c Cursor) Nested() bool { return c.depth > 0 }

// Deliver says how many records or groups the instance has been given.
func (c Cursor) Deliver(total int64) {
	c.status.header.cursors[c.depth].delivered.Store(uint64(total))
	c.status.Tick()
}

// Attach moves the page of a guest's memory that holds its cursor onto the shared status. Sharing one page
// leaves the rest private, and on huge pages. The memory must be a mapping of its own.
func (c Cursor) Attach(memory []byte, at int) error {
	page, start := memory[at&^(pageSize-1):][:pageSize], int(1+c.depth)*pageSize
	copy(c.status.memory[start:], page)
	_, err := unix.MmapPtr(int(c.status.file.Fd()), int64(start), unsafe.Pointer(&page[0]), uintptr(pageSize),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	if err != nil {
		return fmt.Errorf("share the guest's cursor: %w", err)
	}
	c.status.header.cursors[c.depth].offset.Store(uint64(start + at&(pageSize-1)))
	return nil
}

// Attached reports whether the guest has named its cursor.
func (c Cursor) Attached() bool { return c.status.header.cursors[c.depth].offset.Load() != 0 }

// Value is the guest's cursor, or 0 if it has named none.
func (c Cursor) Value() uint64 {
	offset := c.status.header.cursors[c.depth].offset.Load() &^ 7
	if offset == 0 || offset >= uint64(len(c.status.memory)) {
		return 0
	}
	return offheap.View[atomic.Uint64](c.status.memory[offset:])[0].Load()
}
