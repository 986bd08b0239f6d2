package shuffle

import (
	"encoding/binary"

	"wasmr/internal/overcopy"
)

// A sorted record is the sizes of a sort key and a MessagePack value, then their bytes. It has this
// one form in the sort buffer and in segments. The sizes take a byte each, or else follow wideSizes.
const (
	wideSizes     = 255
	maxRecordHead = 9
)

func appendRecord(b, key, value []byte) []byte {
	if len(key) < wideSizes && len(value) < wideSizes {
		b = append(b, byte(len(key)), byte(len(value)))
	} else {
		b = binary.LittleEndian.AppendUint32(append(b, wideSizes), uint32(len(key)))
		b = binary.LittleEndian.AppendUint32(b, uint32(len(value)))
	}
	return overcopy.Append(overcopy.Append(b, key), value)
}

// recordAt returns where the key and the value of the record at b[i] start, and where it ends.
func recordAt(b []byte, i int) (key, value, end int) {
	if b[i] != wideSizes {
		value = i + 2 + int(b[i])
		return i + 2, value, value + int(b[i+1])
	}
	sizes := binary.LittleEndian.Uint64(b[i+1:])
	value = i + maxRecordHead + int(uint32(sizes))
	return i + maxRecordHead, value, value + int(sizes>>32)
}
