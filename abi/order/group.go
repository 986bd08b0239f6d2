package order

import (
	"hash/crc32"
)

// GroupOf returns the leading bytes of a sort key that name its group.
func (o *Order) GroupOf(key []byte) []byte {
	if o.Group == 0 || key[0] != TagTuple {
		return key
	}
	i := 1
	for range o.Group {
		if key[i] == tagEnd {
			return key
		}
		i = fieldEnd(key, i)
	}
	return key[:i]
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Partition is the default partition of a group: its CRC-32C, mixed and scaled to the count.
func Partition(group []byte, partitions int) int {
	mixed := crc32.Update(0, castagnoli, group) * 0x9e3779b1
	return int(uint64(mixed) * uint64(partitions) >> 32)
}

// HoldsNil reports whether an ascending sort key is nil, or is a tuple with a nil at any depth.
func HoldsNil(key []byte) bool {
	if key[0] != TagTuple {
		return key[0] == tagNil
	}
	for i := 1; i < len(key); {
		switch key[i] {
		case tagNil:
			return true
		case TagTuple, tagEnd:
			i++
		default:
			i = fieldEnd(key, i)
		}
	}
	return false
}

// AppendDelimited appends bytes that order as a sort key does, and that show where they end.
func AppendDelimited(dst, key []byte) []byte {
	if key[0] == TagString {
		return appendTerminated(append(dst, TagString), key[1:])
	}
	return append(dst, key...)
}
