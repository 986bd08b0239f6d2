package sandbox

import (
	"encoding/binary"
	"math"

	"wasmr/host/sandbox/wasmfile"
)

// outline returns what must be kept of a valid module beside its machine code: its declarations and
// names. Each function's body is a trap, and the data is apart.
func outline(whole *prepared) (*prepared, error) {
	sections, err := wasmfile.Sections(whole.code)
	if err != nil {
		return nil, err
	}
	parts := &prepared{image: whole.image, library: whole.library}
	// Code can name a data segment only if there is a count of them. And the blanks between segments must not cover an image.
	dataCanMove := wasmfile.Find(sections, wasmfile.DataCountSection) < 0 && whole.image.bytes == nil
	names, _ := wasmfile.FindCustom(sections, "name")
	var kept []wasmfile.Section
	for i, s := range sections {
		switch {
		case s.ID == wasmfile.CustomSection && i != names:
			continue
		case s.ID == wasmfile.CodeSection:
			s.Body = trapsFor(s.Body)
		case s.ID == wasmfile.DataSection && dataCanMove:
			parts.data.bytes = imageOfData(s.Body)
			if parts.data.bytes != nil {
				continue
			}
		}
		kept = append(kept, s)
	}
	parts.code = wasmfile.Join(kept)
	return parts, nil
}

// trapsFor returns a code section with as many functions as another.
func trapsFor(code []byte) []byte {
	const noLocals, unreachable, end = 0, 0x00, 0x0b
	r := wasmfile.Reader{Rest: code}
	count := r.Uint()
	traps := binary.AppendUvarint(nil, count)
	for range count {
		traps = wasmfile.AppendVector(traps, []byte{noLocals, unreachable, end})
	}
	return traps
}

// maxDataSpread bounds the size of an image of data, as a multiple of the size of its section.
const maxDataSpread = 4

// imageOfData lays a data section out as it will be in memory. Go's linker writes tens of thousands of segments,
// which wazero would decode and copy one by one. The result is nil unless they all have fixed addresses, near each other.
func imageOfData(section []byte) []byte {
	segments := wasmfile.Segments(section)
	low, high := int64(math.MaxInt64), int64(0)
	for _, s := range segments {
		low, high = min(low, s.Address), max(high, s.Address+int64(len(s.Bytes)))
	}
	if high <= low || high-low > maxDataSpread*int64(len(section)) {
		return nil
	}
	memory := make([]byte, high-low)
	for _, s := range segments {
		copy(memory[s.Address-low:], s.Bytes)
	}
	return joinImage(uint64(low), memory)
}
