package join

import (
	"encoding/binary"

	"wasmr/abi"
)

// int32Size is the size of an integer in the form that guests and readers write most.
const int32Size = 5

// int32At reads a key of that form. A branch on it is predicted, so the next record need not wait for a table of sizes.
func int32At(b []byte, i int) (n int64, ok bool) {
	const int32Byte = 0xd2
	if len(b)-i < int32Size || b[i] != int32Byte {
		return 0, false
	}
	return int64(int32(binary.BigEndian.Uint32(b[i+1:]))), true
}

func isShortString(b []byte, i int) bool { return i < len(b) && b[i]>>5 == 0b101 }

// skipValue is abi.Skip, with no call for a nil, which a side that only lists keys has for each value.
func skipValue(block []byte, i int) int {
	if block[i] == abi.NilByte {
		return i + 1
	}
	return abi.Skip(block, i)
}
