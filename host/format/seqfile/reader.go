package seqfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"wasmr/abi"
	"wasmr/internal/codec"
)

// The buffers of a block, in the order that they are stored.
const (
	keySizes = iota
	keys
	valueSizes
	values
)

// Reader reads a file's records in order.
type Reader struct {
	Header Header
	source
	start      int64 // of the last record or its block
	key, value converter
	packed     bytes.Reader
	buffers    [4]bytes.Buffer
	block      [4][]byte // what is unread of buffers
	left       int64     // records in block
}

// NewReader reads a file's header. The records after it may be any part of the file from one sync
// mark to another.
func NewReader(src io.Reader) (*Reader, error) {
	r := &Reader{source: source{src: src}}
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	r.key, r.value, r.start = converterFor(r.Header.KeyClass), converterFor(r.Header.ValueClass), r.offset()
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
		r.fail(errCorrupt)
		return dst, r.err
	}
	return out, nil
}

// atEnd is asked where a file may end.
func (r *Reader) atEnd() bool {
	r.start = r.offset()
	return len(r.unread) == 0 && !r.load(1, io.EOF)
}

const syncEscape = 1<<32 - 1

func (r *Reader) sync() {
	if !bytes.Equal(r.take(len(r.Header.Sync)), r.Header.Sync[:]) {
		r.fail(errCorrupt)
	}
}

func (r *Reader) record() (key, value []byte) {
	for !r.atEnd() {
		size := r.count()
		if size == syncEscape {
			r.sync()
			continue
		}
		keySize := r.count()
		if keySize > size {
			r.fail(errCorrupt)
		}
		both := r.take(size)
		if r.err != nil {
			break
		}
		key, value = both[:keySize], both[keySize:]
		if r.Header.Codec != "" {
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
				r.fail(errCorrupt)
			}
		}
		if r.atEnd() {
			return nil, nil
		}
		if r.count() != syncEscape {
			r.fail(errCorrupt)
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
		r.fail(errCorrupt)
		return nil
	}
	r.block[sizes], item, r.block[items] = rest, r.block[items][:size], r.block[items][size:]
	return item
}

func (r *Reader) unpack(dst *bytes.Buffer, stored []byte) []byte {
	dst.Reset()
	if r.err != nil || len(stored) == 0 {
		return nil
	}
	r.packed.Reset(stored)
	src, err := codec.NewReader(r.Header.Codec, &r.packed)
	if err == nil {
		_, err = dst.ReadFrom(io.LimitReader(src, maxBuffer+1))
		err = errors.Join(err, src.Close())
	}
	if err != nil {
		r.fail(fmt.Errorf("%w: %w", errCorrupt, err))
	} else if dst.Len() > maxBuffer {
		r.fail(errTooLarge)
	}
	return dst.Bytes()
}
