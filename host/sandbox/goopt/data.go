package goopt

import (
	"cmp"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// segments are a module's data, in the order of their addresses. Go's linker leaves out every run of zeros.
type segments []wasm.Segment

// inOrder sorts them, since the linker writes its sections in another order than it places them.
func inOrder(all []wasm.Segment) segments {
	slices.SortFunc(all, func(a, b wasm.Segment) int { return cmp.Compare(a.Address, b.Address) })
	return all
}

// read copies what memory starts with at an address, over zeros.
func (all segments) read(to []byte, address int64) {
	end := address + int64(len(to))
	at, _ := slices.BinarySearchFunc(all, end, func(s wasm.Segment, end int64) int { return cmp.Compare(s.Address, end) })
	for _, s := range slices.Backward(all[:at]) {
		if s.Address+int64(len(s.Bytes)) <= address {
			return
		}
		copy(to[max(s.Address-address, 0):], s.Bytes[max(address-s.Address, 0):])
	}
}
