// Package wasmfile reads the outline of a WebAssembly module, without the cost or risk of compiling it.
package wasmfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// Errors for files that are no module.
var (
	ErrNotWasm   = errors.New("it is not a WebAssembly module")
	ErrComponent = errors.New("it is a WebAssembly component; build a core module for wasip1 or wasm32-unknown-unknown")
	ErrMalformed = errors.New("it is a damaged or truncated WebAssembly module")
)

// Header starts every module.
const Header = "\x00asm\x01\x00\x00\x00"

// Section ids.
const (
	CustomSection    = 0
	TypeSection      = 1
	ImportSection    = 2
	FunctionSection  = 3
	MemorySection    = 5
	GlobalSection    = 6
	ExportSection    = 7
	CodeSection      = 10
	DataSection      = 11
	DataCountSection = 12
)

// Section is one section of a module.
type Section struct {
	ID   byte
	Body []byte
}

// Sections cuts a module into its sections.
func Sections(module []byte) ([]Section, error) {
	if !bytes.HasPrefix(module, []byte(Header[:4])) {
		return nil, ErrNotWasm
	}
	if len(module) >= len(Header) && !bytes.HasPrefix(module, []byte(Header)) {
		return nil, ErrComponent
	}
	r := Reader{Rest: module}
	r.Take(uint64(len(Header)))
	var sections []Section
	for len(r.Rest) > 0 {
		sections = append(sections, Section{r.Byte(), r.Vector()})
	}
	return sections, r.Err
}

// Custom returns a custom section.
func Custom(name string, content []byte) Section {
	return Section{CustomSection, append(AppendVector(nil, []byte(name)), content...)}
}

// FindCustom returns the index and content of a custom section, or -1.
func FindCustom(sections []Section, name string) (int, []byte) {
	for i, s := range sections {
		r := Reader{Rest: s.Body}
		if s.ID == CustomSection && string(r.Vector()) == name {
			return i, r.Rest
		}
	}
	return -1, nil
}

// ReadCustom returns the start of a custom section, or nil. It reads little else of the module.
func ReadCustom(module io.ReaderAt, name string) []byte {
	buf := make([]byte, 1<<10)
	for at := int64(len(Header)); ; {
		n, _ := module.ReadAt(buf, at)
		r := Reader{Rest: buf[:n]}
		id, size := r.Byte(), uint32(r.Uint())
		if r.Err != nil {
			return nil
		}
		at += int64(n-len(r.Rest)) + int64(size)
		if id == CustomSection && string(r.Vector()) == name {
			return r.Rest
		}
	}
}

// Import is something that a module needs.
type Import struct{ Module, Name string }

// Imports lists the imports, as far as they are functions. A host offers nothing else.
func Imports(sections []Section) ([]Import, error) {
	var imports []Import
	for _, s := range sections {
		if s.ID != ImportSection {
			continue
		}
		r := Reader{Rest: s.Body}
		for n := r.Uint(); n > 0 && r.Err == nil; n-- {
			imports = append(imports, Import{string(r.Vector()), string(r.Vector())})
			if r.Byte() != 0 {
				break
			}
			r.Uint()
		}
		if r.Err != nil {
			return nil, r.Err
		}
	}
	return imports, nil
}

// Reader reads the binary format. After an error it is empty and yields zeros.
type Reader struct {
	Rest []byte
	Err  error
}

// Take reads n bytes.
func (r *Reader) Take(n uint64) []byte {
	if n > uint64(len(r.Rest)) {
		r.Rest, r.Err = nil, ErrMalformed
		return nil
	}
	b := r.Rest[:n]
	r.Rest = r.Rest[n:]
	return b
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Take(1); b != nil {
		return b[0]
	}
	return 0
}

// Uint reads an unsigned LEB128 number.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.Rest)
	if n <= 0 {
		r.Rest, r.Err = nil, ErrMalformed
		return 0
	}
	r.Rest = r.Rest[n:]
	return v
}

// Vector reads bytes that follow their count.
func (r *Reader) Vector() []byte { return r.Take(r.Uint()) }

// Int reads a signed LEB128 number.
func (r *Reader) Int() int64 {
	var v int64
	for shift := 0; shift < 70; shift += 7 {
		b := r.Byte()
		if v |= int64(b&0x7f) << shift; b < 0x80 {
			unused := max(64-shift-7, 0)
			return v << unused >> unused
		}
	}
	r.Rest, r.Err = nil, ErrMalformed
	return 0
}

// Segment is data that memory starts with.
type Segment struct {
	Address int64
	Bytes   []byte
}

// Segments reads a data section. It returns nil unless all its segments have fixed addresses.
func Segments(section []byte) (segments []Segment) {
	const active = 0
	r := Reader{Rest: section}
	count := r.Uint()
	segments = make([]Segment, 0, min(count, uint64(len(section)/4)))
	for range count {
		fixed := r.Byte() == active && r.Byte() == I32Const
		address := int64(uint32(r.Int()))
		if !fixed || r.Byte() != End {
			return nil
		}
		segments = append(segments, Segment{address, r.Vector()})
	}
	return segments
}
