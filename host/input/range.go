package input

import (
	"context"
	"encoding/binary"
	"io"
	"math"

	"wasmr/abi"
)

// integerSize is what one integer of a range counts for.
const integerSize = 4

func planRange(ctx context.Context, in abi.Input, count int64, yield func(Split) error) error {
	if in.Unsplit {
		count = math.MaxInt64
	}
	for first := in.First; first <= in.Last && ctx.Err() == nil; first += count {
		after := uint64(in.Last - first)
		length := int64(min(after, uint64(count-1))) + 1
		err := yield(Split{[]Piece{{Name: abi.FormatRange, Base: first, Length: length, Format: in.Format}}})
		if err != nil || after < uint64(count) {
			return err
		}
	}
	return ctx.Err()
}

// integers decodes a range.
type integers struct{ next, left int64 }

func (d *integers) decode(b *batch) error {
	for d.left > 0 {
		count := min(d.left, int64(len(b.buf)-b.n)/5, d.stretch())
		if count == 0 {
			if err := b.commit(abi.AppendInt(b.tail(), d.next), d.next); err != nil {
				return err
			}
			count = 1
		} else {
			starts, out := b.reserve(d.next, int(count)), b.buf[b.n:]
			for i := range starts {
				starts[i], out[0] = uint32(i), int32Byte
				binary.BigEndian.PutUint32(out[1:], uint32(d.next)+uint32(i))
				out = out[5:]
			}
			b.keep(len(starts), len(b.buf)-len(out))
		}
		d.next, d.left = d.next+count, d.left-count
	}
	return io.EOF
}

// stretch counts the integers from next on that fit 32 bits.
func (d *integers) stretch() int64 {
	if d.next != int64(int32(d.next)) {
		return 0
	}
	return math.MaxInt32 - d.next + 1
}
