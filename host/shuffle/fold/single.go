package fold

import "wasmr/abi"

// Single folds the values of one key at a time.
type Single struct {
	*Folder
	state  []Cell
	memory []byte
}

// NewSingle returns a Single whose state is empty.
func NewSingle(s *abi.Shuffle) *Single {
	const memory = 4 << 10 // longer values go to the heap
	single := &Single{Folder: New(s), memory: make([]byte, memory)}
	single.state = make([]Cell, single.Cells())
	return single
}

// Begin returns the state, emptied for another key.
func (s *Single) Begin() []Cell {
	clear(s.state)
	s.Reset(s.memory)
	return s.state
}
