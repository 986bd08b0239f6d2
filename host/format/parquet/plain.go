package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/vector"
)

// plainValues is values in the PLAIN encoding. Every encoding but a dictionary's is turned into it
// when its page is loaded, so each type has one decoder, which serves dictionaries and statistics too.
type plainValues struct {
	data  []byte
	width int // of each value, or 0 if each starts with its length
}

func appendPlainValue(dst, value []byte, width int) []byte {
	if width == 0 {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(value)))
	}
	return append(dst, value...)
}

// entryBuffer is the memory that a decoder may use for entries that cannot point into their page.
type entryBuffer struct {
	vector.Entries // the result
	own            vector.Entries
	starts, ends   []uint32
}

// An entryDecoder sets b.Entries to values. If they have a fixed width, data has exactly those.
// Otherwise value i is data[b.starts[i]:b.ends[i]].
type entryDecoder func(b *entryBuffer, data []byte, width int) error

// read decodes the next count values into b.
func (p *plainValues) read(b *entryBuffer, count int, decode entryDecoder) error {
	data, err := p.take(b, count)
	if err != nil {
		return err
	}
	return decode(b, data, p.width)
}

// take passes over the next count values, and returns their bytes.
func (p *plainValues) take(b *entryBuffer, count int) ([]byte, error) {
	const lengthSize = 4
	data, size := p.data, count*p.width
	if size > len(data) || p.width == 0 && count > len(data)/lengthSize {
		return nil, errCorrupt
	}
	if p.width == 0 {
		starts, ends := b.bounds(count)
		for i := range starts {
			if size+lengthSize > len(data) {
				return nil, errCorrupt
			}
			start := size + lengthSize
			size = start + int(binary.LittleEndian.Uint32(data[size:]))
			starts[i], ends[i] = uint32(start), uint32(size)
		}
		if size > len(data) {
			return nil, errCorrupt
		}
	}
	p.data = data[size:]
	return data[:size], nil
}

func (b *entryBuffer) bounds(count int) (starts, ends []uint32) {
	b.starts, b.ends = slices.Grow(b.starts[:0], count)[:count], slices.Grow(b.ends[:0], count)[:count]
	return b.starts, b.ends
}

// fixed makes the entries count numbers, and returns them to be set.
func (b *entryBuffer) fixed(kind vector.Kind, count int) []uint64 {
	b.own.Fixed = slices.Grow(b.own.Fixed[:0], count)[:count]
	b.Entries = vector.Entries{Kind: kind, Fixed: b.own.Fixed}
	return b.Fixed
}

func decodeStrings(b *entryBuffer, data []byte, width int) error {
	if width > 0 {
		starts, ends := b.bounds(len(data) / width)
		for i := range starts {
			starts[i], ends[i] = uint32(i*width), uint32((i+1)*width)
		}
	}
	b.Entries = vector.Entries{Kind: vector.Strings, Data: data, Starts: b.starts, Ends: b.ends}
	return nil
}

// inPlace returns a decoder for numbers of 64 bits. Every supported machine is little-endian, as Parquet is.
func inPlace(kind vector.Kind) entryDecoder {
	return func(b *entryBuffer, data []byte, _ int) error {
		b.Entries = vector.Entries{Kind: kind, Fixed: unsafecast.Slice[uint64](data)}
		return nil
	}
}

func widening[T uint8 | int32 | uint32](kind vector.Kind) entryDecoder {
	return func(b *entryBuffer, data []byte, _ int) error {
		narrow := unsafecast.Slice[T](data)
		wide := b.fixed(kind, len(narrow))
		for i, v := range narrow {
			wide[i] = uint64(v)
		}
		return nil
	}
}

var (
	decodeInt64s   = inPlace(vector.Ints)
	decodeUint64s  = inPlace(vector.Uints)
	decodeFloat64s = inPlace(vector.Floats)
	decodeInt32s   = widening[int32](vector.Ints)
	decodeUint32s  = widening[uint32](vector.Uints)
	decodeBools    = widening[uint8](vector.Bools)
)

func decodeFloat32s(b *entryBuffer, data []byte, _ int) error {
	narrow := unsafecast.Slice[float32](data)
	wide := b.fixed(vector.Floats, len(narrow))
	for i, v := range narrow {
		wide[i] = math.Float64bits(float64(v))
	}
	return nil
}

func decodeFloat16s(b *entryBuffer, data []byte, _ int) error {
	narrow := unsafecast.Slice[uint16](data)
	wide := b.fixed(vector.Floats, len(narrow))
	for i, v := range narrow {
		wide[i] = math.Float64bits(fromFloat16(v))
	}
	return nil
}

// fromFloat16 reads a sign, 5 bits of exponent and 10 of fraction.
func fromFloat16(bits uint16) (v float64) {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		v = math.Ldexp(fraction, -24)
	case exponent < 31:
		v = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		v = math.Inf(1)
	default:
		return math.NaN()
	}
	if bits>>15 != 0 {
		return -v
	}
	return v
}

// eachValue returns a decoder that appends what it makes of each value's bytes.
func eachValue(kind vector.Kind, appendEntry func(dst, value []byte) ([]byte, error)) entryDecoder {
	return func(b *entryBuffer, data []byte, width int) error {
		_ = decodeStrings(b, data, width) // which cannot fail
		b.own.Reset(kind)
		for i := range uint32(b.Len()) {
			entry, err := appendEntry(b.own.Data, b.Bytes(i))
			if err != nil {
				return err
			}
			b.own.Add(entry)
		}
		b.Entries = b.own
		return nil
	}
}

var (
	decodeNils = eachValue(vector.Values, func(dst, _ []byte) ([]byte, error) { return append(dst, abi.NilByte), nil })

	decodeUUIDs = eachValue(vector.Strings, func(dst, id []byte) ([]byte, error) {
		return logical.AppendUUID(dst, [16]byte(id)), nil
	})

	decodeIntervals = eachValue(vector.Values, func(dst, value []byte) ([]byte, error) {
		dst = abi.AppendArray(dst, len(intervalField.Fields))
		for part := range slices.Chunk(value, 4) {
			dst = abi.AppendUint(dst, uint64(binary.LittleEndian.Uint32(part)))
		}
		return dst, nil
	})

	decodeInt128s = eachValue(vector.Values, func(dst, value []byte) ([]byte, error) {
		v, fits := logical.FromBigEndian(value)
		if !fits {
			return nil, errCorrupt
		}
		return abi.AppendInt128(dst, v), nil
	})
)

func decodeNarrowDecimals(b *entryBuffer, data []byte, width int) error {
	if width > 0 && width <= 8 && cap(data) >= len(data)+8 {
		numbers := b.fixed(vector.Ints, len(data)/width)
		for i := range numbers {
			numbers[i] = uint64(int64(binary.BigEndian.Uint64(data[i*width:i*width+8])) >> (64 - 8*width))
		}
		return nil
	}
	if width == 16 {
		numbers := b.fixed(vector.Ints, len(data)/width)
		for i := range numbers {
			high, low := binary.BigEndian.Uint64(data[i*width:]), binary.BigEndian.Uint64(data[i*width+8:])
			if int64(high) != int64(low)>>63 {
				return errCorrupt
			}
			numbers[i] = low
		}
		return nil
	}
	_ = decodeStrings(b, data, width) // which cannot fail
	stored := b.Entries
	numbers := b.fixed(vector.Ints, stored.Len())
	for i := range numbers {
		wide, fitsWide := logical.FromBigEndian(stored.Bytes(uint32(i)))
		narrow, fits := wide.Int64()
		if !fitsWide || !fits {
			return errCorrupt
		}
		numbers[i] = uint64(narrow)
	}
	return nil
}

// decodeWideDecimals keeps to the quicker form for as long as the values allow, as most do.
func decodeWideDecimals(b *entryBuffer, data []byte, width int) error {
	if decodeNarrowDecimals(b, data, width) == nil {
		return nil
	}
	return decodeInt128s(b, data, width)
}

func decimalsAsText(scale int) entryDecoder {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return eachValue(vector.Strings, func(dst, value []byte) ([]byte, error) {
		if len(value) > maxDigits {
			return nil, errCorrupt
		}
		n := new(big.Int).SetBytes(value)
		if len(value) > 0 && value[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		return append(dst, new(big.Rat).SetFrac(n, unit).FloatString(scale)...), nil
	})
}
