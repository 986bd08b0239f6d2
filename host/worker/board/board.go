// Package board is the memory that a worker shares with its supervisor. The supervisor reads
// progress there without the worker's help, which a spinning guest would deny it, and still finds
// the guest's cursor there after a kill.
package board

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

// Board is one process's view of the shared memory.
type Board struct {
	file   *os.File
	memory []byte
	header *header
}

// New makes a board in a file that has no name.
func New(dir string) (*Board, error) {
	file, err := os.CreateTemp(dir, "board-")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	if err == nil {
		// Writing it now makes a full disk an error here, and not a signal later.
		_, err = file.Write(make([]byte, (1+cursors)*pageSize))
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return Open(file)
}

// Open maps the file of a board that another process made.
func Open(file *os.File) (*Board, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, (1+cursors)*pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("map a worker's board: %w", err)
	}
	return &Board{file, memory, &offheap.View[header](memory)[0]}, nil
}

// File is what a worker opens.
func (b *Board) File() *os.File { return b.file }

// Close unmaps the board.
func (b *Board) Close() {
	_ = unix.Munmap(b.memory)
	_ = b.file.Close()
}

// Reset clears the board for another attempt.
func (b *Board) Reset() { clear(b.memory[:unsafe.Sizeof(header{})]) }

// Tick shows that the host is getting on with the task.
func (b *Board) Tick() { b.header.ticks.Add(1) }

// SetProgress says how much input has been read.
func (b *Board) SetProgress(fraction float64, records int64) {
	b.header.fraction.Store(math.Float64bits(fraction))
	b.header.records.Store(uint64(records))
}

// SetStatus shows the start of a guest's status text.
func (b *Board) SetStatus(text string) {
	b.header.statusSize.Store(uint32(copy(b.header.status[:], text)))
}

// Progress returns what SetProgress and SetStatus were last given.
func (b *Board) Progress() (fraction float64, records int64, status string) {
	h := b.header
	return math.Float64frombits(h.fraction.Load()), int64(h.records.Load()), string(h.status[:min(h.statusSize.Load(), statusBytes)])
}

// Pulse grows, field by field, for as long as the task gets on. A guest cannot make it grow by
// counting records that it was never given.
func (b *Board) Pulse() (ticks, begun uint64) {
	c := b.Current()
	return b.header.ticks.Load(), min(c.Value(), b.header.cursors[c.depth].delivered.Load())
}

// Cursor is where one instance's cursor shows.
type Cursor struct {
	board *Board
	depth uint32
}

// Enter returns a cleared cursor for an instance that is about to start, and makes it current. A
// nested instance runs while another waits in a host call.
func (b *Board) Enter(nested bool) Cursor {
	c := Cursor{board: b}
	if nested {
		c.depth = 1
	}
	b.header.cursors[c.depth].offset.Store(0)
	c.Deliver(0)
	b.header.depth.Store(c.depth)
	return c
}

// Leave makes the outer cursor current again.
func (c Cursor) Leave() {
	c.board.header.depth.Store(0)
	c.board.Tick()
}

// Current returns the cursor of the instance that is running.
func (b *Board) Current() Cursor { return Cursor{b, b.header.depth.Load() % cursors} }

// Nested reports whether the cursor is a nested instance's.
func (c Cursor) Nested() bool { return c.depth > 0 }

// Deliver says how many records or groups the instance has been given.
func (c Cursor) Deliver(total int64) {
	c.board.header.cursors[c.depth].delivered.Store(uint64(total))
	c.board.Tick()
}

// Attach moves the page of a guest's memory that holds its cursor onto the board. Sharing one page
// leaves the rest private, and on huge pages. The memory must be a mapping of its own.
func (c Cursor) Attach(memory []byte, at int) error {
	page, start := memory[at&^(pageSize-1):][:pageSize], int(1+c.depth)*pageSize
	copy(c.board.memory[start:], page)
	_, err := unix.MmapPtr(int(c.board.file.Fd()), int64(start), unsafe.Pointer(&page[0]), uintptr(pageSize),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	if err != nil {
		return fmt.Errorf("share the guest's cursor: %w", err)
	}
	c.board.header.cursors[c.depth].offset.Store(uint64(start + at&(pageSize-1)))
	return nil
}

// Attached reports whether the guest has named its cursor.
func (c Cursor) Attached() bool { return c.board.header.cursors[c.depth].offset.Load() != 0 }

// Value is the guest's cursor, or 0 if it has named none.
func (c Cursor) Value() uint64 {
	offset := c.board.header.cursors[c.depth].offset.Load() &^ 7
	if offset == 0 || offset >= uint64(len(c.board.memory)) {
		return 0
	}
	return offheap.View[atomic.Uint64](c.board.memory[offset:])[0].Load()
}
