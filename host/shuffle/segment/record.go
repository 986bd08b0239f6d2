package segment

import (
	"encoding/binary"

	"wasmr/internal/overcopy"
)

// A keyed record is the sizes of a sort key and a value, then their bytes. It has this one form in
// memory and in segments. The sizes take a byte each, or else follow WideSizes and take four each.
const (
	// WideSizes starts a record whose sizes take four bytes each.
	WideSizes = 255

	// ShortRecordHead and MaxRecordHead are the bytes that the sizes take in each form.
	ShortRecordHead, MaxRecordHead = 2, 9
)

// AppendRecord appends a keyed record.
func AppendRecord(b, key, value []byte) []byte {
	if len(key) < WideSizes && len(value) < WideSizes {
		b = append(b, byte(len(key)), byte(len(value)))
	} else {
		b = binary.LittleEndian.AppendUint32(append(b, WideSizes), uint32(len(key)))
		b = binary.LittleEndian.AppendUint32(b, uint32(len(value)))
	}
	return overcopy.Append(overcopy.Append(b, key), value)
}

// SetShortHead writes the sizes at the start of a record, unless they need the wide form.
func SetShortHead(record []byte, key, value int) (fits bool) {
	record[1], record[0] = byte(value), byte(key)
	return max(key, value) < WideSizes
}

// RecordAt returns where the key and the value of the keyed record at b[i] start, and where it ends.
func RecordAt(b []byte, i int) (key, value, end int) {
	if b[i] != WideSizes {
		value = i + 2 + int(b[i])
		return i + 2, value, value + int(b[i+1])
	}
	sizes := binary.LittleEndian.Uint64(b[i+1:])
	value = i + MaxRecordHead + int(uint32(sizes))
	return i + MaxRecordHead, value, value + int(sizes>>32)
}
