package formattest

import (
	"encoding/binary"
	"fmt"
	"strings"

	"wasmr/abi"
)

// showColumns shows the rows of a column batch, which it reads as a guest would.
func showColumns(batch []byte) []string {
	_, i := abi.ReadHead(batch, 0)
	count, i := abi.ReadInt(batch, i)
	vectors, i := abi.ReadHead(batch, i)
	cells := make([][]string, count)
	for range vectors.N {
		end := abi.Skip(batch, i)
		for row, cell := range showVector(batch[i:end], int(count)) {
			cells[row] = append(cells[row], cell)
		}
		i = end
	}
	if i != len(batch) {
		panic("a column batch is not alone in its buffer")
	}
	rows := make([]string, count)
	for row := range rows {
		rows[row] = "[" + strings.Join(cells[row], " ") + "]"
	}
	return rows
}

func showVector(vector []byte, rows int) (cells []string) {
	_, i := abi.ReadHead(vector, 0)
	encoding, i := abi.ReadInt(vector, i)
	var bins [][]byte
	for ; i < len(vector); i = abi.Skip(vector, i) {
		bin, _ := abi.ReadString(vector, i)
		bins = append(bins, bin)
	}
	nulls, parts := bins[0], bins[1:]
	for row := range rows {
		var cell string
		switch encoding {
		case abi.VectorValues:
			end := abi.Skip(parts[0], 0)
			cell, parts[0] = Show(parts[0][:end]), parts[0][end:]
		case abi.VectorFixed:
			cell = fmt.Sprint(int64(binary.LittleEndian.Uint64(parts[0][8*row:])))
		case abi.VectorStrings:
			cell = showString(parts[0], parts[1], row)
		case abi.VectorDictionary:
			cell = showString(parts[1], parts[2], int(binary.LittleEndian.Uint32(parts[0][4*row:])))
		}
		if nulls != nil && nulls[row] == 1 {
			cell = "nil"
		}
		cells = append(cells, cell)
	}
	return cells
}

func showString(ends, data []byte, i int) string {
	var start uint32
	if i > 0 {
		start = binary.LittleEndian.Uint32(ends[4*i-4:])
	}
	return fmt.Sprintf("%q", data[start:binary.LittleEndian.Uint32(ends[4*i:])])
}
