package sandbox

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"

	"wasmr/host/sandbox/wasmfile"
)

// An interpreter is a module with two custom sections more, each compressed with zstd. Snapshot makes them.
//
// The image is its memory after start-up: the pages from the first to the last that is not blank, then the
// address of the first as 8 little-endian bytes. The cache holds it unpacked, and each
// instance maps that file privately, so it pays only for the pages that it touches.
//
// The library is a zip archive, which instances find under libraryPath.
const (
	imageSection   = "wasmr.image"
	librarySection = "wasmr.library"
	libraryPath    = "/usr"
	addressSize    = 8
)

// prepared is a module taken apart. Only an interpreter has an image or a library.
type prepared struct {
	code    []byte // what wazero is given
	data    blob   // of an outline: what the data segments held, laid out as an image is
	image   blob
	library blob
}

func (p *prepared) close() {
	p.data.close()
	p.image.close()
	p.library.close()
}

// takeSection removes a compressed custom section, if there is one, and returns what it holds.
func takeSection(sections []wasmfile.Section, name string) (_ []wasmfile.Section, content blob, err error) {
	at, body := wasmfile.FindCustom(sections, name)
	if at < 0 {
		return sections, blob{}, nil
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxModuleBytes))
	if err != nil {
		return nil, blob{}, err
	}
	defer decoder.Close()
	content.bytes, err = decoder.DecodeAll(body, nil)
	return slices.Delete(sections, at, at+1), content, err
}

// fill puts the image and the data, where there are any, into a new instance's memory.
func (p *prepared) fill(memory []byte) error {
	if err := p.loadImage(memory); err != nil {
		return err
	}
	// The data is copied, since a mapping would cost the heap beside it its huge pages.
	address, content := splitImage(p.data.bytes)
	if !fits(address, content, memory) {
		return &Trap{Err: Fault(ErrInvalid.Error() + ": its data does not fit its memory")}
	}
	copy(memory[address:], content)
	return nil
}

func (p *prepared) loadImage(memory []byte) error {
	address, content := splitImage(p.image.bytes)
	if len(content) == 0 {
		return nil
	}
	if address%wasmPage != 0 || len(content)%wasmPage != 0 || !fits(address, content, memory) {
		return fmt.Errorf("%w: its image does not fit its memory", ErrInvalid)
	}
	if p.image.file == nil {
		copy(memory[address:], content)
		return nil
	}
	_, err := unix.MmapPtr(int(p.image.file.Fd()), 0, unsafe.Pointer(&memory[address]), uintptr(len(content)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED)
	return err
}

func joinImage(address uint64, content []byte) []byte {
	return binary.LittleEndian.AppendUint64(slices.Clip(content), address)
}

func splitImage(image []byte) (address uint64, content []byte) {
	size := len(image) - addressSize
	if size <= 0 {
		return 0, nil
	}
	return binary.LittleEndian.Uint64(image[size:]), image[:size]
}

func fits(address uint64, content, memory []byte) bool {
	return address <= uint64(len(memory)) && len(content) <= len(memory[address:])
}
