package command

import (
	"strconv"

	"wasmr/abi"
	"wasmr/host/sandbox"
)

// records reads the engine's batches as Hadoop's pairs of texts.
type records struct {
	host    sandbox.Host
	grouped bool
	offset  func(record int) int64 // gives the key of a record that has none; nil if it is not wanted

	// The current record. A nil value is a NullWritable.
	key, value []byte
	newGroup   bool
	err        error

	buf, batch []byte
	at         int // the next record's place in batch
	index      int // its number there
	ended      bool
	texts      [2][]byte // room to print a key and a value that are not strings
}

// more reports whether there is another record.
func (r *records) more() bool {
	for r.at >= len(r.batch) && !r.ended {
		n, err := r.host.Next(r.buf)
		r.err, r.ended = err, err != nil || n == 0
		if n < 0 { // the next record needs that much room
			r.buf = make([]byte, -n)
		} else {
			r.batch, r.at, r.index = r.buf[:n], 0, 0
		}
	}
	return !r.ended
}

func (r *records) next() bool {
	if r.at >= len(r.batch) && !r.more() {
		return false
	}
	b, i := r.batch, r.at
	switch {
	case r.grouped:
		r.newGroup = b[i] == abi.NewGroup
		if b[i] == abi.SameKey {
			i++
			break
		}
		// Under a comparator the key is a tuple, which ends with the key as it was printed.
		i++
		if !isShortString(b[i]) {
			if h, field := abi.ReadHead(b, i); h.Kind == abi.KindArray {
				for i = field; h.N > 1; h.N-- {
					i = abi.Skip(b, i)
				}
			}
		}
		r.key, i = r.text(0, i)
	case b[i] == abi.PairByte:
		r.key, i = r.text(0, i+1)
		if r.key == nil {
			r.key = []byte(javaNull)
		}
	case r.offset != nil:
		r.texts[0] = strconv.AppendInt(r.texts[0][:0], r.offset(r.index), 10)
		r.key = r.texts[0]
		r.index++
	}
	r.value, r.at = r.text(1, i)
	return true
}

// isShortString reports whether a value is a string whose length is in the low five bits of this, its first byte.
func isShortString(first byte) bool { return first>>5 == 5 }

// text reads the value at i as its Writable would print itself.
func (r *records) text(side, i int) ([]byte, int) {
	b := r.batch
	if isShortString(b[i]) {
		end := i + 1 + int(b[i]&31)
		return b[i+1 : end], end
	}
	h, i := abi.ReadHead(b, i)
	text := r.texts[side][:0]
	switch h.Kind {
	case abi.KindString:
		return b[i : i+int(h.N)], i + int(h.N)
	case abi.KindNil:
		return nil, i
	case abi.KindBool:
		text = strconv.AppendBool(text, h.N == 1)
	case abi.KindFloat:
		text = appendDoubleBits(text, h.N)
	default:
		text = strconv.AppendInt(text, int64(h.N), 10)
	}
	r.texts[side] = text
	return text, i
}
