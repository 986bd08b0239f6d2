package seqfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"wasmr/abi"
	"wasmr/host/codec"
)

// maxBuffer bounds a record, and the keys or values of a block.
const maxBuffer = 2 * abi.MaxRecord

var errTooLarge = fmt.Errorf("the SequenceFile is corrupt, or has a record or block over %d MiB", maxBuffer>>20)

// The buffers of a block, in the order that they are stored.
const (
	keySizes = iota
	keys
	valueSizes
	values
)

// Reader reads a file's records in order.
type Reader struct {
	Header     Header
	src        *bufio.Reader
	offset     int64 // of src
	start      int64 // of the last record or its block
	err        error // the first; after it, every read gives nothing
	key, value converter
	large      bytes.Buffer
	packed     bytes.Reader
	buffers    [4]bytes.Buffer
	block      [4][]byte // what is unread of buffers
	left       int64     // records in block
}

// NewReader reads a file's header. The records after it may be any part of the file from one sync
// mark to another.
func NewReader(src io.Reader) (*Reader, error) {
	r := &Reader{src: bufio.NewReaderSize(src, 32<<10)}
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	r.key, r.value, r.start = converterFor(r.Header.KeyClass), converterFor(r.Header.ValueClass), r.offset
	return r, nil
}

// Offset returns where the last record, or its block, starts; before any, where the header ends.
func (r *Reader) Offset() int64 { return r.start }

// Next appends the next record to dst as [key, value]. It returns io.EOF after the last.
func (r *Reader) Next(dst []byte) ([]byte, error) {
	var key, value []byte
	if r.Header.Blocks {
		key, value = r.fromBlock()
	} else {
		key, value = r.record()
	}
	if r.err != nil {
		return dst, r.err
	}
	out, keyOK := r.key(append(dst, abi.PairByte), key)
	out, valueOK := r.value(out, value)
	if !keyOK || !valueOK {
		r.fail(ErrCorrupt)
		return dst, r.err
	}
	return out, nil
}

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// atEnd is asked where a file may end.
func (r *Reader) atEnd() bool {
	if r.err == nil {
		r.start = r.offset
		_, r.err = r.src.Peek(1)
	}
	return r.err != nil
}

const syncEscape = 1<<32 - 1

func (r *Reader) sync() {
	if !bytes.Equal(r.take(len(r.Header.Sync)), r.Header.Sync[:]) {
		r.fail(ErrCorrupt)
	}
}

func (r *Reader) record() (key, value []byte) {
	for !r.atEnd() {
		size := r.number(4)
		if size == syncEscape {
			r.sync()
			continue
		}
		keySize := r.number(4)
		if keySize > size {
			r.fail(ErrCorrupt)
		}
		both := r.take(int(size))
		if r.err != nil {
			break
		}
		if key, value = both[:keySize], both[keySize:]; r.Header.Codec != "" {
			value = r.unpack(&r.buffers[values], value)
		}
		return key, value
	}
	return nil, nil
}

func (r *Reader) fromBlock() (key, value []byte) {
	for r.left == 0 {
		for _, unread := range r.block {
			if len(unread) > 0 {
				r.fail(ErrCorrupt)
			}
		}
		if r.atEnd() {
			return nil, nil
		}
		if r.number(4) != syncEscape {
			r.fail(ErrCorrupt)
		}
		r.sync()
		r.left = r.varint()
		for i := range r.block {
			r.block[i] = r.unpack(&r.buffers[i], r.sized())
		}
	}
	r.left--
	return r.cutItem(keySizes, keys), r.cutItem(valueSizes, values)
}

func (r *Reader) cutItem(sizes, items int) (item []byte) {
	size, rest, ok := cutVarint(r.block[sizes])
	if !ok || uint64(size) > uint64(len(r.block[items])) {
		r.fail(ErrCorrupt)
		return nil
	}
	r.block[sizes], item, r.block[items] = rest, r.block[items][:size], r.block[items][size:]
	return item
}

func (r *Reader) unpack(dst *bytes.Buffer, stored []byte) []byte {
	if dst.Reset(); r.err != nil || len(stored) == 0 {
		return nil
	}
	r.packed.Reset(stored)
	src, err := codec.NewReader(r.Header.Codec, &r.packed)
	if err == nil {
		_, err = dst.ReadFrom(io.LimitReader(src, maxBuffer+1))
		err = errors.Join(err, src.Close())
	}
	if err != nil {
		r.fail(fmt.Errorf("%w: %w", ErrCorrupt, err))
	} else if dst.Len() > maxBuffer {
		r.fail(errTooLarge)
	}
	return dst.Bytes()
}

// take returns the next n bytes, which are valid until the next read.
func (r *Reader) take(n int) (b []byte) {
	if uint(n) > maxBuffer {
		r.fail(errTooLarge)
	}
	if r.err != nil {
		return nil
	}
	var err error
	if n > r.src.Size() {
		r.large.Reset() // it grows with the bytes that come, not with what a damaged length claims
		_, err = io.CopyN(&r.large, r.src, int64(n))
		b = r.large.Bytes()
	} else if b, err = r.src.Peek(n); err == nil {
		_, err = r.src.Discard(n)
	}
	if r.offset += int64(n); err != nil {
		r.fail(truncated(err))
		return nil
	}
	return b
}

// number reads an unsigned big-endian integer.
func (r *Reader) number(size int) (v int64) {
	for _, c := range r.take(size) {
		v = v<<8 | int64(c)
	}
	return v
}

func (r *Reader) varint() int64 {
	first, err := r.src.Peek(1)
	if err != nil {
		r.fail(truncated(err))
		return 0
	}
	v, _, _ := cutVarint(r.take(varintSize(first[0])))
	return v
}

// sized reads bytes that follow their count.
func (r *Reader) sized() []byte { return r.take(int(r.varint())) }
