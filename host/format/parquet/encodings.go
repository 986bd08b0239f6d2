package parquet

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	meta "github.com/parquet-go/parquet-go/format"
)

// maxPageSize bounds a page, unpacked and in the PLAIN encoding.
const maxPageSize = 1 << 30

var errPageTooLarge = fmt.Errorf("a page of the Parquet file is larger than the limit of %d MiB", maxPageSize>>20)

// toPlain returns a page's values in the PLAIN encoding, but with a byte for each bool. There are
// count of them. The result is data itself, or else is in buf, which is returned too.
func toPlain(buf, data []byte, encoding meta.Encoding, leaf *node, count int) (plain, _ []byte, err error) {
	physical, width := leaf.Type.V, leaf.typ.width
	if count > maxPageSize/8 {
		return nil, buf, errPageTooLarge
	}
	isBytes := physical == meta.ByteArray || physical == meta.FixedLenByteArray
	switch {
	case count == 0:
		return nil, buf, nil
	case physical == meta.Boolean && (encoding == meta.Plain || encoding == meta.RLE):
		buf, err = spreadBools(buf, data, encoding, count)
	case encoding == meta.Plain:
		return data, buf, nil
	case encoding == meta.ByteStreamSplit && width > 0:
		if len(data) != count*width {
			return nil, buf, errCorrupt
		}
		buf, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(resize(buf, len(data)), data, width)
	case encoding == meta.DeltaBinaryPacked && (physical == meta.Int32 || physical == meta.Int64):
		buf = resize(buf, count*width)[:0]
		_, err = readDeltas(data, count, func(values []uint64) {
			for _, v := range values {
				buf = binary.LittleEndian.AppendUint64(buf, v)[:len(buf)+width]
			}
		})
	case isBytes && (encoding == meta.DeltaLengthByteArray || encoding == meta.DeltaByteArray):
		buf, err = joinDeltaStrings(buf, data, encoding == meta.DeltaByteArray, count, width)
	default:
		err = fmt.Errorf("the Parquet encoding %s (%d) cannot be read for the type %s", encoding, encoding, physical)
	}
	return buf, buf, err
}

func spreadBools(buf, data []byte, encoding meta.Encoding, count int) (_ []byte, err error) {
	bits := hybrid{width: 1, packed: data, left: 8 * len(data)}
	if encoding == meta.RLE {
		bits = hybrid{width: 1}
		if bits.data, _, err = cutPrefixed(data); err != nil {
			return nil, err
		}
	}
	buf = resize(buf, count)
	var values [512]uint32
	for part := range slices.Chunk(buf, len(values)) {
		if err := bits.read(values[:len(part)]); err != nil {
			return nil, err
		}
		for i := range part {
			part[i] = byte(values[i] & 1)
		}
	}
	return buf, nil
}

// cutPrefixed returns the bytes whose length data starts with, and the rest.
func cutPrefixed(data []byte) (part, rest []byte, err error) {
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, nil, errCorrupt
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

// readDeltas reads count integers in the encoding DELTA_BINARY_PACKED, and returns what follows them.
//
// It works in 64 bits whatever the column's type. DuckDB writes 33-bit deltas for 32-bit columns,
// against the format's rules, and the library decodes those wrongly with no error.
func readDeltas(data []byte, count int, take func(values []uint64)) (rest []byte, err error) {
	w := walker{data: data}
	blockSize, miniblocks, total, last := w.unsigned(), w.unsigned(), w.unsigned(), uint64(w.signed())
	if w.bad || total != uint64(count) || miniblocks == 0 || blockSize > 1<<20 || blockSize < miniblocks || blockSize/miniblocks%groupSize != 0 {
		return nil, errCorrupt
	}
	deltas := make([]uint64, blockSize/miniblocks)
	take([]uint64{last})
	for left := count - 1; left > 0; {
		least, widths := uint64(w.signed()), w.data
		w.take(miniblocks)
		for i := 0; i < int(miniblocks) && left > 0; i++ {
			values := deltas[:min(left, len(deltas))]
			if w.bad || widths[i] > 64 || bitpack.ByteCount(uint(len(values))*uint(widths[i])) > len(w.data) {
				return nil, errCorrupt
			}
			if widths[i] == 0 {
				clear(values)
			} else {
				bitpack.Unpack(values, w.data, uint(widths[i]))
			}
			w.take(uint64(min(len(deltas)*int(widths[i])/8, len(w.data))))
			for j := range values {
				last += least + values[j]
				values[j] = last
			}
			take(values)
			left -= len(values)
		}
	}
	return w.data, nil
}

func readLengths(data []byte, count int) (lengths []uint32, rest []byte, err error) {
	rest, err = readDeltas(data, count, func(values []uint64) {
		for _, v := range values {
			lengths = append(lengths, uint32(v))
		}
	})
	return lengths, rest, err
}

// joinDeltaStrings reads strings whose lengths come first. With prefixes, the lengths of what each
// shares with the one before come before those.
func joinDeltaStrings(buf, data []byte, hasPrefixes bool, count, width int) (_ []byte, err error) {
	var prefixes []uint32
	if hasPrefixes {
		if prefixes, data, err = readLengths(data, count); err != nil {
			return nil, err
		}
	}
	suffixes, data, err := readLengths(data, count)
	if err != nil {
		return nil, err
	}
	buf = buf[:0]
	var previous []byte
	for i, suffix := range suffixes {
		var prefix uint32
		if hasPrefixes {
			prefix = prefixes[i]
		}
		switch {
		case int(prefix) > len(previous) || int(suffix) > len(data) || width > 0 && int(prefix+suffix) != width:
			return nil, errCorrupt
		case len(buf)+int(prefix)+int(suffix) > maxPageSize:
			return nil, errPageTooLarge
		case width == 0:
			buf = binary.LittleEndian.AppendUint32(buf, prefix+suffix)
		}
		start := len(buf)
		buf = append(append(buf, previous[:prefix]...), data[:suffix]...)
		previous, data = buf[start:], data[suffix:]
	}
	return buf, nil
}
