package parquetpack

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"wasmr/abi"
)

// flatColumn reads a column that has one value or null in each row, from its pages' own arrays.
type flatColumn struct {
	*leaf
	vector     *Vector
	left       int // rows in the page
	levels     []byte
	data       encoding.Values    // of the page's rows that are not null, or their dictionary indexes
	taken      int                // from data
	dictionary parquet.Dictionary // the one that the vector's values hold, if any
	value      parquet.Value      // here so that it is not allocated for each conversion
}

// rowsAhead returns how many rows the page has left, and turns to the next if there are none.
func (c *flatColumn) rowsAhead(r *Rows) int {
	for c.left == 0 && r.turnPage(c.leaf) {
		c.left, c.levels, c.data, c.taken = int(c.page.NumValues()), c.page.DefinitionLevels(), c.page.Data(), 0
	}
	return c.left
}

// read fills the vector with the page's next rows.
func (c *flatColumn) read(rows int) error {
	v, present := c.vector, rows
	var levels []byte
	if len(c.levels) > 0 {
		levels, c.levels = c.levels[:rows], c.levels[rows:]
		present = bytes.Count(levels, []byte{1})
	}
	indexes, dictionary := counting[:present], c.page.Dictionary()
	if v.Changed = dictionary == nil || dictionary != c.dictionary; dictionary == nil {
		c.load(c.data, c.taken, c.taken+present)
	} else {
		if v.Changed {
			c.load(dictionary.Page().Data(), 0, dictionary.Len())
		}
		indexes = slices.Clip(c.data.Int32())[c.taken : c.taken+present]
	}
	c.dictionary, c.left, c.taken = dictionary, c.left-rows, c.taken+present
	null := int32(v.Values.Len() - 1)
	for _, index := range indexes {
		if uint32(index) >= uint32(null) {
			return errCorrupt
		}
	}
	if v.Indexes = indexes; present < rows {
		v.Indexes = v.spread[:rows]
		for row, level := range levels {
			if v.Indexes[row] = null; level == 1 {
				v.Indexes[row], indexes = indexes[0], indexes[1:]
			}
		}
	}
	return nil
}

// load makes the vector's values those of data from first to before end, and then a nil.
func (c *flatColumn) load(data encoding.Values, first, end int) {
	values := &c.vector.Values
	if values.Reset(); c.vector.Final {
		values.copyAll(data, first, end)
	} else {
		c.convertAll(data, first, end)
	}
	values.Add(append(values.Data, abi.NilByte))
}

// copyAll takes values that need no conversion.
func (v *Values) copyAll(data encoding.Values, first, end int) {
	switch data.Kind() {
	case encoding.Int32:
		addFixed(v, int32Byte, 4, slices.Clip(data.Uint32())[first:end])
	case encoding.Int64:
		addFixed(v, int64Byte, 8, slices.Clip(data.Uint64())[first:end])
	case encoding.Double:
		bits, _ := data.Data()
		data = encoding.Int64ValuesFromBytes(bits)
		addFixed(v, float64Byte, 8, slices.Clip(data.Uint64())[first:end])
	default:
		all, offsets := data.ByteArray()
		out, bounds := v.Data, v.Bounds
		for i := first; i < end; i++ {
			text := slices.Clip(all)[offsets[i]:offsets[i+1]]
			if n := len(out); len(text) <= 16 && cap(text) >= 16 && cap(out)-n > 16 {
				out = append(out, shortStringByte|byte(len(text)))[:n+1+len(text)]
				*(*[16]byte)(out[n+1 : n+17]) = [16]byte(text[:16])
			} else {
				out = abi.AppendString(out, text)
			}
			bounds = append(bounds, len(out))
		}
		v.Data, v.Bounds = out, bounds
	}
}

// First bytes in MessagePack. Numbers keep one width, so that no loop mispredicts it.
const (
	shortStringByte = 0xa0
	float64Byte     = 0xcb
	int32Byte       = 0xd2
	int64Byte       = 0xd3
)

func addFixed[T uint32 | uint64](v *Values, lead byte, size int, numbers []T) {
	out, bounds := v.Data, v.Bounds
	for _, n := range numbers {
		out = binary.BigEndian.AppendUint64(append(out, lead), uint64(n)<<(64-8*size))[:len(out)+1+size]
		bounds = append(bounds, len(out))
	}
	v.Data, v.Bounds = out, bounds
}

func (c *flatColumn) convertAll(data encoding.Values, first, end int) {
	values := &c.vector.Values
	add := func(v parquet.Value) {
		c.value = v
		values.Add(c.convert(values.Data, &c.value))
	}
	switch data.Kind() {
	case encoding.Boolean:
		for i, bits := first, data.Boolean(); i < end; i++ {
			add(parquet.BooleanValue(bits[i/8]>>(i%8)&1 == 1))
		}
	case encoding.Int32:
		for i, all := first, data.Int32(); i < end; i++ {
			add(parquet.Int32Value(all[i]))
		}
	case encoding.Int64:
		for i, all := first, data.Int64(); i < end; i++ {
			add(parquet.Int64Value(all[i]))
		}
	case encoding.Int96:
		for i, all := first, data.Int96(); i < end; i++ {
			add(parquet.Int96Value(all[i]))
		}
	case encoding.Float:
		for i, all := first, data.Float(); i < end; i++ {
			add(parquet.FloatValue(all[i]))
		}
	case encoding.Double:
		for i, all := first, data.Double(); i < end; i++ {
			add(parquet.DoubleValue(all[i]))
		}
	case encoding.ByteArray:
		all, offsets := data.ByteArray()
		for i := first; i < end; i++ {
			add(parquet.ByteArrayValue(slices.Clip(all)[offsets[i]:offsets[i+1]]))
		}
	case encoding.FixedLenByteArray:
		all, size := data.FixedLenByteArray()
		for i := first; i < end; i++ {
			add(parquet.FixedLenByteArrayValue(slices.Clip(all)[i*size : (i+1)*size]))
		}
	}
}
