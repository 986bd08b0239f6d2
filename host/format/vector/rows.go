package vector

import (
	"encoding/binary"
	"slices"

	"wasmr/abi"
	"wasmr/internal/overcopy"
)

// First bytes in MessagePack. Numbers are written in wide forms, not the shortest, so that neither
// these loops nor the guest's mispredict their branches.
const (
	shortStringByte = 0xa0
	falseByte       = 0xc2
	float64Byte     = 0xcb
	uint64Byte      = 0xcf
	int32Byte       = 0xd2
	int64Byte       = 0xd3
)

// AppendRows appends the given rows as MessagePack records, each of them head and then a value from
// every vector. It stops before a record that would take dst past limit bytes or that is longer than
// abi.MaxRecord. It returns how many it appended, and the size of the one that it stopped at.
func AppendRows(dst []byte, limit int, head []byte, vectors []*Vector, rows []uint32) (_ []byte, count, refused int) {
	for count, row := range rows {
		if count%prefetchRows == 0 {
			prefetch(vectors, rows[count:min(count+prefetchRows, len(rows))])
		}
		out := overcopy.Append(dst, head)
		for _, v := range vectors {
			if v.IsNull(row) {
				out = append(out, abi.NilByte)
				continue
			}
			entry := v.Code(row)
			switch v.Kind {
			case Ints:
				if n := v.Fixed[entry]; int64(n) == int64(int32(n)) {
					out = binary.BigEndian.AppendUint32(append(out, int32Byte), uint32(n))
				} else {
					out = binary.BigEndian.AppendUint64(append(out, int64Byte), n)
				}
			case Uints:
				out = binary.BigEndian.AppendUint64(append(out, uint64Byte), v.Fixed[entry])
			case Floats:
				out = binary.BigEndian.AppendUint64(append(out, float64Byte), v.Fixed[entry])
			case Bools:
				out = append(out, falseByte|byte(v.Fixed[entry]))
			case Strings:
				if text := v.Bytes(entry); len(text) < 32 {
					out = overcopy.Append(append(out, shortStringByte|byte(len(text))), text)
				} else {
					out = abi.AppendString(out, text)
				}
			default:
				out = overcopy.Append(out, v.Bytes(entry))
			}
		}
		if size := len(out) - len(dst); len(out) > limit || size > abi.MaxRecord {
			return dst, count, size
		}
		dst = out
	}
	return dst, len(rows), 0
}

const prefetchRows = 64

// prefetch loads the rows' entries of large dictionaries. Here the processor overlaps the cache
// misses, which it cannot do among the branches of writing records. The result is only there so
// that the loads are not optimized away.
//
//go:noinline
func prefetch(vectors []*Vector, rows []uint32) (sum uint64) {
	for _, v := range vectors {
		if v.Codes != nil && len(v.Fixed) > MaxRows {
			for _, row := range rows {
				sum += v.Fixed[v.Codes[row]]
			}
		}
	}
	return sum
}

// BeginItems starts a MessagePack array or map whose count is not known yet. It leaves one byte for
// the head, which as a rule takes no more.
func BeginItems(dst []byte) []byte { return append(dst, 0) }

// EndItems sets the head of the array or map that BeginItems started at dst[start].
func EndItems(dst []byte, start, count int, isMap bool) []byte {
	var room [5]byte
	head := abi.AppendArray(room[:0], count)
	if isMap {
		head = abi.AppendMap(room[:0], count)
	}
	return slices.Replace(dst, start, start+1, head...)
}
