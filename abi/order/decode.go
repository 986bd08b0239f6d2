package order

import (
	"bytes"
	"encoding/binary"
	"math"

	"wasmr/abi"
)

// Decode appends the MessagePack form of a sort key that Order.Append made. A number that was ordered
// by value comes back as the first of an integer, a float and a decimal that holds it exactly. It may
// read past the end of key, and write past what it appends, within their capacity.
func Decode(dst, key []byte) []byte {
	if key[0] == TagString {
		return abi.AppendString(dst, key[1:])
	}
	if key[0] == TagTuple && len(key) <= mostFlat && cap(key) >= Room && cap(dst)-len(dst) >= Room {
		if size := decodeFlat(spare(dst), (*window)(key[:Room])); size > 0 {
			return dst[:len(dst)+size]
		}
	}
	dst, _ = decodeField(dst, key, 0)
	return dst
}

// DecodeGroup is Decode for what GroupOf returned, which may be the first fields of a tuple.
func DecodeGroup(dst, group []byte) []byte {
	if group[0] == TagTuple {
		group = append(bytes.Clone(group), tagEnd)
	}
	return Decode(dst, group)
}

// flipOf returns what to XOR the bytes of the field that starts with tag by.
func flipOf(tag byte) byte { return byte(int8(tag) >> 7) }

func decodeField(dst, key []byte, i int) ([]byte, int) {
	flip := flipOf(key[i])
	tag := key[i] ^ flip
	i++
	switch tag {
	case TagString:
		end := i + bytes.IndexByte(key[i:], tagEnd^flip)
		if s := key[i:end]; flip == 0 && !needsEscape(s) {
			return abi.AppendString(dst, s), end + 1
		}
		return unescape(abi.AppendStringHead(dst, unescapedSize(key[i:end], flip)), key[i:end], flip), end + 1
	case tagBytes:
		end := i + bytes.IndexByte(key[i:], tagEnd^flip)
		dst = binary.BigEndian.AppendUint32(append(dst, bin32), uint32(unescapedSize(key[i:end], flip)))
		return unescape(dst, key[i:end], flip), end + 1
	case TagTuple:
		return decodeTuple(dst, key, i, flip)
	case tagNil:
		return append(dst, abi.NilByte), i
	case tagFalse, tagTrue:
		return abi.AppendBool(dst, tag == tagTrue), i
	case tagFloat:
		rank := binary.BigEndian.Uint64(key[i:]) ^ uint64(int8(flip))
		return abi.AppendFloat(dst, FloatOfRank(rank)), i + 8
	case tagMap:
		return decodeMap(dst, key, i, flip)
	}
	if tag <= tagWideNegative || tag >= tagWidePositive {
		end := fieldEnd(key, i-1)
		field := append(make([]byte, 0, 64), key[i-1:end]...)
		if flip != 0 {
			invert(field)
		}
		return decodeExtension(dst, field), end
	}
	var n uint64
	if tag < TagZero {
		n = math.MaxUint64
	}
	end := i + intWidth(tag)
	for _, c := range key[i:end] {
		n = n<<8 | uint64(c^flip)
	}
	if tag < TagZero {
		return abi.AppendInt(dst, int64(n)), end
	}
	return abi.AppendUint(dst, n), end
}

func decodeTuple(dst, key []byte, i int, flip byte) ([]byte, int) {
	head := len(dst)
	dst = append(dst, 0)
	fields := 0
	for ; key[i] != tagEnd^flip; fields++ {
		dst, i = decodeField(dst, key, i)
	}
	if fields < 16 {
		abi.AppendArray(dst[:head], fields)
		return dst, i + 1
	}
	body := bytes.Clone(dst[head+1:])
	return append(abi.AppendArray(dst[:head], fields), body...), i + 1
}

func decodeMap(dst, key []byte, i int, flip byte) ([]byte, int) {
	fields := 0
	for at := i; key[at] != tagEnd^flip; at = fieldEnd(key, at) {
		fields++
	}
	dst = abi.AppendMap(dst, fields/2)
	for range fields {
		dst, i = decodeField(dst, key, i)
	}
	return dst, i + 1
}

func unescapedSize(s []byte, flip byte) int {
	size := len(s)
	for i := 0; i < len(s); i++ {
		if s[i]^flip == escape {
			i++
			size--
		}
	}
	return size
}

func unescape(dst, s []byte, flip byte) []byte {
	for i := 0; i < len(s); i++ {
		c := s[i] ^ flip
		if c == escape {
			i++
			c = (s[i] ^ flip) - 1
		}
		dst = append(dst, c)
	}
	return dst
}

func intWidth(tag byte) int {
	if tag < TagZero {
		return int(TagZero - 1 - tag)
	}
	return int(tag - TagZero)
}

func fieldEnd(key []byte, i int) int {
	flip := flipOf(key[i])
	tag := key[i] ^ flip
	i++
	switch tag {
	case TagString, tagBytes:
		return i + bytes.IndexByte(key[i:], tagEnd^flip) + 1
	case TagTuple, tagMap:
		for key[i] != tagEnd^flip {
			i = fieldEnd(key, i)
		}
		return i + 1
	case tagNil, tagFalse, tagTrue:
		return i
	case tagFloat, tagDate, tagTime, tagHugeNegative, tagHugePositive:
		return i + 8
	case tagInstant, tagLocal:
		return i + 12
	case tagWideNegative, tagWidePositive:
		return i + 16
	case tagNumber:
		return bodyEnd(key, i)
	case tagDecimal:
		return bodyEnd(key, i) + 1
	}
	return i + intWidth(tag)
}
