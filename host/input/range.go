package input

import (
	"encoding/binary"
	"io"
	"math"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/internal/storage"
)

// integerSize is what one integer of a range counts for.
const integerSize = 4

func rangeWeight(in abi.Input) int64 {
	if in.Last < in.First {
		return 0
	}
	return int64(min(uint64(in.Last-in.First), maxWeight/integerSize)+1) * integerSize
}

func (p *planner) cutRange() error {
	in := p.in
	count := max(1, p.cutSize(rangeWeight(in))/integerSize)
	if in.Unsplit {
		count = math.MaxInt64
	}
	for first := in.First; first <= in.Last; first += count {
		after := uint64(in.Last - first)
		piece := Piece{Name: abi.FormatRange, Base: first, Length: int64(min(after, uint64(count-1))) + 1, Format: in.Format}
		err := p.emitPart(storage.File{}, piece, piece.Length)
		if err != nil || after < uint64(count) {
			return err
		}
	}
	return nil
}

// integers decodes a range.
type integers struct{ next, left int64 }

func (d *integers) Decode(b *format.Buffer) error {
	for d.left > 0 {
		count := min(d.left, int64(len(b.Data)-b.N)/5, d.stretch())
		if count == 0 {
			if err := b.Commit(abi.AppendInt(b.Tail(), d.next), d.next); err != nil {
				return err
			}
			count = 1
		} else {
			starts, out := b.Reserve(d.next, int(count)), b.Data[b.N:]
			for i := range starts {
				starts[i], out[0] = uint32(i), convert.Int32Byte
				binary.BigEndian.PutUint32(out[1:], uint32(d.next)+uint32(i))
				out = out[5:]
			}
			b.Keep(len(starts), len(b.Data)-len(out))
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
