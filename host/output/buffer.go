package output

import (
	"bufio"
	"encoding/binary"
	"os"
	"slices"

	"wasmr/host/format"
)

// bufferMemory bounds the encoded records that wait in memory, over all files.
const bufferMemory = 4 << 20

// A fileBuffer keeps the encoded records of many files: in memory, and then in one unnamed spill file.
//
// The spill file is a row of chunks. A chunk holds whole records of one file, after a link to that
// file's previous chunk. So memory holds only each file's last link, and does not grow with the data.
type fileBuffer struct {
	dir      string
	spill    *os.File
	size     int64
	inMemory []*pendingFile
	held     int // the capacity of their buffers
	chunk    []byte
}

// pendingFile is one file's share of a fileBuffer.
type pendingFile struct {
	encoder *format.Encoder
	buf     []byte // the records after those in chunks
	last    chunkLink
}

// chunkLink locates a chunk, with the link that starts it. The zero value is none.
type chunkLink struct{ offset, size uint64 }

const linkSize = 16

func (b *fileBuffer) write(f *pendingFile, records []byte) (int, error) {
	buf, n, err := f.encoder.Encode(f.buf, records)
	if err != nil {
		return 0, err
	}
	if f.buf == nil {
		b.inMemory = append(b.inMemory, f)
	}
	b.held += cap(buf) - cap(f.buf)
	f.buf = buf
	if b.held > bufferMemory {
		err = b.flush()
	}
	return n, err
}

func (b *fileBuffer) openSpill() error {
	err := os.MkdirAll(b.dir, 0o777)
	if err != nil {
		return err
	}
	b.spill, err = os.CreateTemp(b.dir, ".spill")
	if err != nil {
		return err
	}
	return os.Remove(b.spill.Name())
}

func (b *fileBuffer) flush() error {
	if b.spill == nil {
		err := b.openSpill()
		if err != nil {
			return err
		}
	}
	w := bufio.NewWriterSize(b.spill, 128<<10) // it keeps the first error for Flush
	for _, f := range b.inMemory {
		link := binary.LittleEndian.AppendUint64(w.AvailableBuffer(), f.last.offset)
		_, _ = w.Write(binary.LittleEndian.AppendUint64(link, f.last.size))
		_, _ = w.Write(f.buf)
		f.last = chunkLink{uint64(b.size), uint64(linkSize + len(f.buf))}
		b.size += int64(f.last.size)
		f.buf = nil
	}
	b.inMemory, b.held = b.inMemory[:0], 0
	return w.Flush()
}

// replay hands over one file's records in the order that they were written.
func (b *fileBuffer) replay(f *pendingFile, take func(encoded []byte) error) error {
	var links []chunkLink
	for link := f.last; link.size > 0; {
		links = append(links, link)
		var previous [linkSize]byte
		_, err := b.spill.ReadAt(previous[:], int64(link.offset))
		if err != nil {
			return err
		}
		link = chunkLink{binary.LittleEndian.Uint64(previous[:]), binary.LittleEndian.Uint64(previous[8:])}
	}
	for _, link := range slices.Backward(links) {
		b.chunk = slices.Grow(b.chunk[:0], int(link.size))[:link.size]
		_, err := b.spill.ReadAt(b.chunk, int64(link.offset))
		if err == nil {
			err = take(b.chunk[linkSize:])
		}
		if err != nil {
			return err
		}
	}
	return take(f.buf)
}

func (b *fileBuffer) close() {
	if b.spill != nil {
		_ = b.spill.Close()
	}
	*b = fileBuffer{dir: b.dir}
}
