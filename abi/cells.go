package abi

import "encoding/binary"

// A cell batch is the second encoding of a map batch, for plugins that require RequiresCells. Its rows have
// a fixed width, so a guest reads a record in place, with one bounds check and no parsing.
//
// The host picks the encoding of each batch of an input that has columns. A batch of records starts with
// an array, and a cell batch is one map, {rows: [kinds, data]}, whose only key is its count of rows.
//
//   - kinds is a bin that starts with a CellKind for each column.
//   - data is a bin that starts with the rows. A row has a cell of 8 bytes for each column, then a null
//     byte for each column, then padding up to a multiple of 8. Whatever the cells point to follows the last row.
//
// Numbers are little-endian. A null byte is 1 for a null and otherwise 0, and means nothing unless its column
// has CellNullable. That flag is on every optional column, and no other column of a declared type has a null.
// The cell of a null means nothing.

// CellKind says what the cells of a column hold.
type CellKind = byte

// The kinds. A cell of the last two is a uint32 offset from the start of its row, and then a uint32 length.
const (
	CellInt CellKind = iota
	CellUint
	CellFloat
	CellBool // 0 or 1
	CellString
	CellValue // one MessagePack value of any type

	CellNullable CellKind = 0x80 // is added to a kind
)

// CellBatchByte is the first byte of a cell batch.
const CellBatchByte = 0x81

// CellSize is the size of a cell.
const CellSize = 8

// CellRowSize returns the size of a row of so many columns.
func CellRowSize(columns int) int { return CellSize*columns + (columns+7)&^7 }

// CellHeadSize returns the size of what comes before the rows. The kinds are padded so that it is a multiple of 8.
func CellHeadSize(columns int) int { return (cellHeadOverhead + columns + 7) &^ 7 }

const cellHeadOverhead = 17 // the map, the count, the array and the heads of two bins

// PutCellHead makes a cell batch of batch, whose data has been written from CellHeadSize on.
func PutCellHead(batch []byte, rows int, kinds []CellKind) {
	const uint32Byte, bin32Byte = 0xce, 0xc6
	size := CellHeadSize(len(kinds))
	head := binary.BigEndian.AppendUint32(append(batch[:0], CellBatchByte, uint32Byte), uint32(rows))
	head = binary.BigEndian.AppendUint32(append(head, PairByte, bin32Byte), uint32(size-cellHeadOverhead))
	padded := head[len(head):][:size-cellHeadOverhead]
	clear(padded[copy(padded, kinds):])
	binary.BigEndian.AppendUint32(append(head[:len(head)+len(padded)], bin32Byte), uint32(len(batch)-size))
}

// ReadCellHead returns the count of rows of a well-formed cell batch, its kinds, and where its first row is.
func ReadCellHead(batch []byte) (rows int, kinds []CellKind, first int) {
	count, i := ReadInt(batch, 1)
	_, i = ReadHead(batch, i)
	kinds, i = ReadString(batch, i)
	_, first = ReadHead(batch, i)
	return int(count), kinds, first
}

// SpanCell returns the cell for length bytes at an offset from the start of its row.
func SpanCell(offset, length int) uint64 { return uint64(length)<<32 | uint64(offset) }
