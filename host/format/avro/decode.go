package avro

import (
	"encoding/binary"
	"errors"
	"math"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format"
	"wasmr/host/format/vector"
)

var errCorrupt = errors.New("the Avro file is corrupt")

// decoder takes values from a block. After an error it gives values that mean nothing.
type decoder struct {
	data []byte
	err  error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) long() int64 {
	v, size := binary.Varint(d.data)
	if size <= 0 {
		d.fail(errCorrupt)
		return 0
	}
	d.data = d.data[size:]
	return v
}

// take returns the next size bytes. If size is negative, they start with their own.
func (d *decoder) take(size int) []byte {
	if size < 0 {
		size = int(d.long())
	}
	if size < 0 || size > len(d.data) {
		d.fail(errCorrupt)
		return nil
	}
	taken := d.data[:size]
	d.data = d.data[size:]
	return taken
}

// index reads a number below count.
func (d *decoder) index(count int) (int, bool) {
	i := d.long()
	if i < 0 || i >= int64(count) {
		d.fail(errCorrupt)
	}
	return int(i), d.err == nil
}

// kindOf returns how a column's values are kept in a vector.
func kindOf(n *node) vector.Kind {
	switch {
	case n.encoding == asUnion && n.field.Type != abi.TypeAny:
		for _, branch := range n.children {
			if branch.encoding != asNull {
				return kindOf(branch)
			}
		}
	case n.encoding == asLong:
		return vector.Ints
	case n.encoding == asFloat || n.encoding == asDouble:
		return vector.Floats
	case n.encoding == asBytes && n.field.Type != abi.TypeUUID:
		return vector.Strings
	}
	return vector.Values
}

// addEntry adds the next value to entries of the node's kind, and reports whether it is null.
func (d *decoder) addEntry(entries *vector.Entries, n *node) (isNull bool) {
	if entries.Kind == vector.Values {
		start := len(entries.Data)
		entries.Add(d.appendValue(entries.Data, n))
		return d.err == nil && entries.Data[start] == abi.NilByte
	}
	if n.encoding == asUnion {
		branch, ok := d.index(len(n.children))
		if !ok {
			return false
		}
		n = n.children[branch]
	}
	switch {
	case n.encoding == asNull && entries.Kind == vector.Strings:
		entries.Add(entries.Data)
	case n.encoding == asNull:
		entries.Fixed = append(entries.Fixed, 0)
	case n.encoding == asBytes:
		entries.Add(append(entries.Data, d.take(n.size)...))
	case n.encoding == asLong:
		entries.Fixed = append(entries.Fixed, uint64(d.long()))
	default:
		entries.Fixed = append(entries.Fixed, math.Float64bits(d.float(n)))
	}
	return n.encoding == asNull
}

func (d *decoder) float(n *node) float64 {
	var bits [8]byte
	if n.encoding == asFloat {
		copy(bits[:], d.take(4))
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(bits[:])))
	}
	copy(bits[:], d.take(8))
	return math.Float64frombits(binary.LittleEndian.Uint64(bits[:]))
}

// appendValue appends the next value as MessagePack, in the form of the node's field.
func (d *decoder) appendValue(dst []byte, n *node) []byte {
	switch n.encoding {
	case asBool:
		if value := d.take(1); len(value) == 1 && value[0] <= 1 {
			return abi.AppendBool(dst, value[0] == 1)
		}
		d.fail(errCorrupt)
	case asLong:
		return abi.AppendInt(dst, d.long())
	case asFloat, asDouble:
		return abi.AppendFloat(dst, d.float(n))
	case asBytes, asUUID:
		return d.appendText(dst, n)
	case asDecimal:
		v, fits := logical.FromBigEndian(d.take(n.size))
		if !fits {
			d.fail(errCorrupt)
		}
		return abi.AppendInt128(dst, v)
	case asEnum:
		if symbol, ok := d.index(len(n.symbols)); ok {
			return abi.AppendString(dst, n.symbols[symbol])
		}
	case asRecord:
		dst = abi.AppendArray(dst, len(n.children))
		for _, child := range n.children {
			dst = d.appendValue(dst, child)
		}
		return dst
	case asArray, asMap:
		return d.appendItems(dst, n)
	case asUnion:
		if branch, ok := d.index(len(n.children)); ok {
			return d.appendBranch(dst, n, n.children[branch])
		}
	}
	return append(dst, abi.NilByte)
}

func (d *decoder) appendText(dst []byte, n *node) []byte {
	text := d.take(n.size)
	if n.field.Type != abi.TypeUUID || d.err != nil {
		return abi.AppendString(dst, text)
	}
	var id [16]byte
	var err error
	if n.encoding == asUUID {
		id = [16]byte(text)
	} else if id, err = logical.ParseUUID(text); err != nil {
		return abi.AppendString(dst, text) // writers do not check a UUID, so other text is kept as it is
	}
	return logical.AppendUUID(abi.AppendStringHead(dst, 36), id)
}

// appendBranch tags the value if the union has several types.
func (d *decoder) appendBranch(dst []byte, union, branch *node) []byte {
	if union.field.Type != abi.TypeAny {
		return d.appendValue(dst, branch)
	}
	dst, _, err := logical.TagAndName(dst, &branch.field, d.appendValue(nil, branch), 0)
	if err != nil {
		d.fail(err)
	}
	return dst
}

// appendItems reads an array or a map, which is stored in blocks that each start with their count.
func (d *decoder) appendItems(dst []byte, n *node) []byte {
	start, total := len(dst), 0
	dst = vector.BeginItems(dst)
	for count := d.long(); count != 0 && d.err == nil; count = d.long() {
		if count < 0 { // and then the block's size follows
			count = -count
			d.long()
		}
		for ; count > 0 && d.err == nil; count-- {
			for _, child := range n.children {
				dst = d.appendValue(dst, child)
			}
			total++
			if len(dst)-start > abi.MaxRecord {
				d.fail(format.ErrTooLong)
			}
		}
	}
	return vector.EndItems(dst, start, total, n.encoding == asMap)
}
