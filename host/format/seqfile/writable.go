package seqfile

import (
	"encoding/binary"
	"math"
	"math/bits"

	"wasmr/abi"
)

const hadoopIO = "org.apache.hadoop.io."

// The classes that are written.
const (
	classText    = hadoopIO + "Text"
	classBytes   = hadoopIO + "BytesWritable"
	classLong    = hadoopIO + "LongWritable"
	classDouble  = hadoopIO + "DoubleWritable"
	classBoolean = hadoopIO + "BooleanWritable"
	classNull    = hadoopIO + "NullWritable"
)

// A converter appends the MessagePack form of one serialized Writable, if that is well formed.
type converter func(dst, b []byte) (_ []byte, ok bool)

func converterFor(class string) converter {
	switch class {
	case classText:
		return func(dst, b []byte) ([]byte, bool) {
			n, text, ok := cutVarint(b)
			return abi.AppendString(dst, text), ok && n == int64(len(text))
		}
	case classBytes, "org.apache.hadoop.hbase.io.ImmutableBytesWritable":
		return func(dst, b []byte) ([]byte, bool) {
			if len(b) < 4 {
				return dst, false
			}
			return abi.AppendString(dst, b[4:]), int(binary.BigEndian.Uint32(b)) == len(b)-4
		}
	case hadoopIO + "VIntWritable", hadoopIO + "VLongWritable":
		return func(dst, b []byte) ([]byte, bool) {
			n, rest, ok := cutVarint(b)
			return abi.AppendInt(dst, n), ok && len(rest) == 0
		}
	case hadoopIO + "ByteWritable":
		return fixed(1, abi.AppendInt)
	case hadoopIO + "ShortWritable":
		return fixed(2, abi.AppendInt)
	case hadoopIO + "IntWritable":
		return fixed(4, abi.AppendInt)
	case classLong:
		return fixed(8, abi.AppendInt)
	case hadoopIO + "FloatWritable":
		return fixed(4, func(dst []byte, v int64) []byte {
			return abi.AppendFloat(dst, float64(math.Float32frombits(uint32(v))))
		})
	case classDouble:
		return fixed(8, func(dst []byte, v int64) []byte { return abi.AppendFloat(dst, math.Float64frombits(uint64(v))) })
	case classBoolean:
		return fixed(1, func(dst []byte, v int64) []byte { return abi.AppendBool(dst, v != 0) })
	case classNull:
		return fixed(0, func(dst []byte, _ int64) []byte { return append(dst, abi.NilByte) })
	}
	// A plugin can parse a class of its own from the serialized bytes.
	return func(dst, b []byte) ([]byte, bool) { return abi.AppendString(dst, b), true }
}

// fixed converts a signed big-endian number of size bytes.
func fixed(size int, appendValue func([]byte, int64) []byte) converter {
	return func(dst, b []byte) ([]byte, bool) {
		if len(b) != size {
			return dst, false
		}
		if size == 8 {
			return appendValue(dst, int64(binary.BigEndian.Uint64(b))), true
		}
		var v int64
		for _, c := range b {
			v = v<<8 | int64(c)
		}
		unused := 64 - 8*size
		return appendValue(dst, v<<unused>>unused), true
	}
}

// appendVarint writes v as Hadoop's WritableUtils does.
func appendVarint(dst []byte, v int64) []byte {
	if v >= -112 && v <= 127 {
		return append(dst, byte(v))
	}
	first := -112
	if v < 0 {
		v, first = ^v, -120
	}
	size := (bits.Len64(uint64(v)) + 7) / 8
	dst = append(dst, byte(first-size))
	for size--; size >= 0; size-- {
		dst = append(dst, byte(v>>(8*size)))
	}
	return dst
}

// varintSize is the size of a variable-length integer with this first byte.
func varintSize(first byte) int {
	if int8(first) >= -112 {
		return 1
	}
	return 2 + int(^first&7)
}

func cutVarint(b []byte) (v int64, rest []byte, ok bool) {
	if len(b) > 0 && int8(b[0]) >= -112 {
		return int64(int8(b[0])), b[1:], true
	}
	if len(b) == 0 || len(b) < varintSize(b[0]) {
		return 0, nil, false
	}
	size := varintSize(b[0])
	for _, c := range b[1:size] {
		v = v<<8 | int64(c)
	}
	if int8(b[0]) < -120 {
		v = ^v
	}
	return v, b[size:], true
}
