package formattest

import (
	"encoding/binary"
	"math"
	"strings"

	"wasmr/abi"
)

// showCells shows the rows of a cell batch, which it reads as a guest would.
func showCells(batch []byte, columns int) (shown []string) {
	if abi.Skip(batch, 0) != len(batch) {
		panic("a cell batch is not alone in its buffer")
	}
	rows, kinds, first := abi.ReadCellHead(batch)
	for i := range rows {
		row := batch[first+i*abi.CellRowSize(columns):]
		values := make([]string, columns)
		for column, kind := range kinds[:columns] {
			values[column] = "nil"
			if kind&abi.CellNullable == 0 || row[abi.CellSize*columns+column] == 0 {
				offset := int(binary.LittleEndian.Uint32(row[abi.CellSize*column:]))
				if kind&^abi.CellNullable >= abi.CellString && offset < (rows-i)*abi.CellRowSize(columns) {
					panic("a cell points among the rows")
				}
				values[column] = Show(cellValue(row, column, kind&^abi.CellNullable))
			}
		}
		shown = append(shown, "["+strings.Join(values, " ")+"]")
	}
	return shown
}

func cellValue(row []byte, column int, kind abi.CellKind) abi.Value {
	cell := binary.LittleEndian.Uint64(row[abi.CellSize*column:])
	switch kind {
	case abi.CellInt:
		return abi.AppendInt(nil, int64(cell))
	case abi.CellUint:
		return abi.AppendUint(nil, cell)
	case abi.CellFloat:
		return abi.AppendFloat(nil, math.Float64frombits(cell))
	case abi.CellBool:
		return abi.AppendBool(nil, cell != 0)
	case abi.CellString:
		return abi.AppendString(nil, row[uint32(cell):][:cell>>32])
	}
	return row[uint32(cell):][:cell>>32]
}
