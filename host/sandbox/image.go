package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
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
	image   blob
	library blob
}

// blob is read-only bytes, which are a mapping of file if they come from the cache.
type blob struct {
	bytes []byte
	file  *os.File
}

func openBlob(path string) (blob, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return blob{}, nil
	} else if err != nil {
		return blob{}, err
	}
	var bytes []byte
	info, err := file.Stat()
	if err == nil {
		bytes, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	}
	if err != nil {
		return blob{}, errors.Join(err, file.Close())
	}
	return blob{bytes, file}, nil
}

func (b blob) close() {
	if b.file != nil {
		_ = unix.Munmap(b.bytes)
		_ = b.file.Close()
	}
}

func (p *prepared) close() {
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

// loadImage puts the image, if there is one, into a new instance's memory.
func (p *prepared) loadImage(memory []byte) error {
	size := len(p.image.bytes) - addressSize
	if size <= 0 {
		return nil
	}
	address := binary.LittleEndian.Uint64(p.image.bytes[size:])
	if address%wasmPage != 0 || size%wasmPage != 0 || address > uint64(len(memory)) || size > len(memory[address:]) {
		return fmt.Errorf("%w: its image does not fit its memory", ErrInvalid)
	}
	if p.image.file == nil {
		copy(memory[address:], p.image.bytes[:size])
		return nil
	}
	_, err := unix.MmapPtr(int(p.image.file.Fd()), 0, unsafe.Pointer(&memory[address]), uintptr(size),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED)
	return err
}
