package codec

import (
	"encoding/binary"
	"unsafe"

	"wasmr/abi"
)

// Refuse is told of a value that cannot be encoded without loss. If it returns, a zero is encoded.
var Refuse = func(err error) { panic(err) }

// Float32Byte starts a float of 32 bits.
const Float32Byte = 0xca

// slice is the layout of any Go slice.
type slice struct {
	data     unsafe.Pointer
	len, cap int
}

// Append encodes the value at p. It calls Refuse for one that the declared type cannot hold.
func (t *Type) Append(b []byte, p unsafe.Pointer) []byte {
	switch t.kind {
	case kindBool:
		return abi.AppendBool(b, *(*bool)(p))
	case kindInt:
		unused := 64 - 8*t.size
		return abi.AppendInt(b, int64(loadInt(p, t.size)<<unused)>>unused)
	case kindUint:
		return abi.AppendUint(b, loadInt(p, t.size))
	case kindFloat:
		if t.size == 4 { // its own form, so that 0.1 prints as 0.1
			return binary.BigEndian.AppendUint32(append(b, Float32Byte), *(*uint32)(p))
		}
		return abi.AppendFloat(b, *(*float64)(p))
	case kindString, kindBytes:
		return abi.AppendString(b, *(*string)(p))
	case kindByteArray:
		return abi.AppendString(b, unsafe.String((*byte)(p), t.size))
	case kindAny:
		if encoded := *(*[]byte)(p); len(encoded) > 0 {
			return append(b, encoded...)
		}
	case kindTuple:
		b = abi.AppendArray(b, len(t.fields))
		for _, f := range t.fields {
			b = f.Append(b, unsafe.Add(p, f.offset))
		}
		return b
	case kindList:
		list, elem := (*slice)(p), t.fields[0]
		b = abi.AppendArray(b, list.len)
		for i := range uintptr(list.len) {
			b = elem.Append(b, unsafe.Add(list.data, i*elem.size))
		}
		return b
	case kindMap:
		return t.appendMap(b, p)
	case kindTimestamp, kindTimeOfDay, kindDecimal:
		return t.appendScaled(b, p)
	case kindRow:
		return t.appendRow(b, (*Row)(p))
	case kindOptional:
		if target := *(*unsafe.Pointer)(p); target != nil {
			return t.fields[0].Append(b, target)
		}
	}
	return append(b, abi.NilByte)
}

func loadInt(p unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	}
	return *(*uint64)(p)
}
