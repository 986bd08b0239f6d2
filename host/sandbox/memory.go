package sandbox

import (
	"errors"
	"os"

	"wasmr/internal/offheap"
)

// Allowance is the guest memory that a worker's instances may still take, between them.
type Allowance struct{ Bytes int64 }

// ErrMemory says that a guest was refused memory, and then failed.
var ErrMemory = errors.New("the plugin ran out of memory")

const wasmPage = 64 << 10

// linearMemory is a guest's memory. It never moves, so growing it copies nothing.
//
// A small one serves one instance after another, which saves each the page faults of a new mapping.
// Bytes from size up to dirty are an earlier instance's. They are cleared as the memory grows over them,
// so a guest never sees them.
type linearMemory struct {
	mapping   []byte
	size      int64
	dirty     int64
	allowance *Allowance
	refused   bool
	shared    []byte // the page that holds the cursor, once the guest has named it
}

// A memory is kept only if it is small. Between instances, no allowance counts it.
const (
	maxKeptMemory = 32 << 20
	maxKeptShare  = 16 // it has used at most one part in this many of its mapping
)

// takeMemory returns an empty memory that can grow to limit bytes.
func (m *Module) takeMemory(limit int64, allowance *Allowance) (*linearMemory, error) {
	if last := len(m.spare) - 1; last >= 0 {
		spare := m.spare[last]
		m.spare = m.spare[:last]
		if int64(len(spare.mapping)) > limit {
			return &linearMemory{mapping: spare.mapping, dirty: spare.dirty, allowance: allowance}, nil
		}
		offheap.Unmap(spare.mapping)
	}
	mapping, err := offheap.Map(int(limit) + 1)
	return &linearMemory{mapping: mapping, allowance: allowance}, err
}

// releaseMemory takes a memory back from an instance that has ended.
func (m *Module) releaseMemory(memory *linearMemory) {
	memory.allowance.Bytes += memory.size
	memory.dirty = max(memory.dirty, memory.size)
	small := memory.dirty <= min(maxKeptMemory, int64(len(memory.mapping))/maxKeptShare)
	// An image is mapped anew for each instance, so nothing would be saved.
	if small && m.parts.image.bytes == nil && offheap.Renew(memory.shared) == nil {
		m.spare = append(m.spare, memory)
	} else {
		offheap.Unmap(memory.mapping)
	}
}

// Reallocate grows the memory to size, or returns nil.
func (m *linearMemory) Reallocate(size uint64) []byte {
	more := int64(size) - m.size
	if more > m.allowance.Bytes || size > uint64(len(m.mapping)) {
		m.refused = true
		return nil
	}
	if m.size < m.dirty {
		clear(m.mapping[m.size:min(int64(size), m.dirty)])
	}
	m.size += more
	m.allowance.Bytes -= more
	return m.mapping[:size:size]
}

// Free leaves the mapping to Run, because wazero calls it while an exiting guest is still on the stack.
func (m *linearMemory) Free() {}

// noteShared records that the page at an address is no longer the memory's own.
func (m *linearMemory) noteShared(address int) {
	size := os.Getpagesize()
	m.shared = m.mapping[address&^(size-1):][:size]
}
