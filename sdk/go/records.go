package mr

import (
	"io"
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/hostcall"
)

// chunks decodes the records of a map task.
type chunks[T any] struct {
	reader *codec.Reader
	slots  []T
	ended  bool
}

func newChunks[T any](record *codec.Type, size int) *chunks[T] {
	slots := make([]T, size)
	return &chunks[T]{slots: slots, reader: codec.NewReader(unsafe.Pointer(&slots[0]), unsafe.Sizeof(slots[0]), record)}
}

// next returns the next records, and an error if a bad one follows them. It returns neither at the end.
func (c *chunks[T]) next() ([]T, error) {
	if c.reader.Done() {
		clear(c.slots)
		c.ended = c.ended || !current().nextBatch(c.reader)
		if c.ended {
			return nil, nil
		}
	}
	n, err := c.reader.Read(0, len(c.slots))
	if err != nil {
		n--
	}
	return c.slots[:n], err
}

// eachChunk passes the good records of a map task to visit, which moves the cursor over them.
func eachChunk[T any](from origin, visit func([]T)) {
	c := newChunks[T](from.record, codec.MaxSlots)
	c.reader.TakesCells = from.input != nil && from.input.Columns != nil
	for !c.ended {
		records, err := c.next()
		visit(records)
		if err != nil {
			hostcall.Cursor++
			reportBad(err)
		}
	}
}

// mapChunk is a function of its own so that few variables must be saved around each call.
//
//go:noinline
func mapChunk[T, K, V any](records []T, fn func(T, *Out[K, V]) error, out *Out[K, V]) {
	for i := range records {
		hostcall.Cursor++
		if err := fn(records[i], out); err != nil {
			reportBad(err)
		}
	}
}

// rawLoop returns the loop for a raw input, and nil for any other source.
func rawLoop[K, V any](mapper any, input *abi.Input) func(*Out[K, V]) {
	fn, ok := mapper.(func(io.Reader, *Out[K, V]) error)
	if !ok || input == nil || input.Format != abi.FormatRaw {
		return nil
	}
	return func(out *Out[K, V]) {
		pieces := newChunks[string](typeOf[string](), 1)
		for {
			file := &rawFile{pieces: pieces}
			file.advance()
			if pieces.ended {
				return
			}
			if err := fn(file, out); err != nil {
				reportBad(err)
			}
			for !file.ended {
				file.advance()
			}
		}
	}
}

// rawFile joins the pieces of one file.
type rawFile struct {
	pieces *chunks[string]
	rest   string
	ended  bool
}

func (f *rawFile) advance() {
	piece, err := f.pieces.next()
	if err != nil {
		fail(err.Error())
	}
	f.rest = ""
	if len(piece) > 0 {
		hostcall.Cursor++
		f.rest = piece[0]
	}
	f.ended = f.rest == ""
}

func (f *rawFile) Read(p []byte) (int, error) {
	if f.rest == "" && !f.ended {
		f.advance()
	}
	if f.ended {
		return 0, io.EOF
	}
	n := copy(p, f.rest)
	f.rest = f.rest[n:]
	return n, nil
}
