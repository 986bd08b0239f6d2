// Package pipe runs single steps of a plugin over standard input and output, so that Hadoop or Spark
// can do the splitting, shuffling and scheduling.
package pipe

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"strconv"
	"strings"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/hadoop/streaming/command"
)

// Records travel between steps as lines of ASCII. A shuffled line, which is on its way to a reducer or a
// join, has four fields with tabs between them:
//
//	PARTITION  its number, a dot, and letters that make Hadoop's hash of the field pick that partition
//	KEY        the sort key; for a join, the side
//	PLACE      where the mapper's input lies, a comma, and a count, which keep a key's values in input order
//	PAYLOAD    versionMark, then the value as the engine's shuffle holds it; for a join, the whole record
//
// So sorting whole lines by their bytes gives the engine's order, and a reducer need not sort again.
// A line with an empty KEY is a greeting, and holds no record. It sorts first in its partition, and its
// payload is empty, or else is the shape of the mapper's keys.
//
// A stored line, which is on its way to another stage, is the number of the stage that made it, a dot,
// and a PAYLOAD that holds the record as a MessagePack pair.
//
// Keys and payloads are in the sortable encoding. A payload ends with a CRC-32C of the key and itself,
// since the engine trusts its own records.
const versionMark = "2:"

// sortable is base 64 with its digits in ASCII order, all above the tab and the comma.
var sortable = base64.NewEncoding("-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz").WithPadding(base64.NoPadding)

const checksumSize = 4

func appendChecksum(dst []byte, table *crc32.Table, key, value []byte) []byte {
	return binary.LittleEndian.AppendUint32(dst, crc32.Update(crc32.Checksum(key, table), table, value))
}

// partitionField returns a field that KeyFieldBasedPartitioner sends to the given partition.
func partitionField(partition, partitions int) []byte {
	field := fmt.Appendf(nil, "%0*d.AAAA", len(strconv.Itoa(partitions-1)), partition)
	hash := int(command.HashBytes(0, field) & math.MaxInt32)
	more := (partition - hash%partitions + partitions) % partitions
	if hash+more > math.MaxInt32 {
		more = math.MaxInt32 + 1 - hash + partition
	}
	// The hash reads the letters as a number in base 31.
	for i := len(field) - 1; more > 0; i, more = i-1, more/31 {
		field[i] += byte(more % 31)
	}
	return field
}

// fileVariable is where Hadoop names the file that a mapper's lines are from.
const fileVariable = "mapreduce_map_input_file"

// placeField orders mappers as the engine does: by source, input path, file and offset. Hadoop tells a
// command these in its environment. Spark does not, and its own partition numbers serve instead.
func placeField(source int, getenv func(string) string) []byte {
	file, paths := getenv(fileVariable), strings.Split(getenv("mapreduce_input_fileinputformat_inputdir"), ",")
	index := len(paths)
	for i, path := range paths {
		if rest, ok := strings.CutPrefix(file, path); ok && (rest == "" || rest[0] == '/') {
			index, file = i, rest
			break
		}
	}
	start, _ := strconv.ParseInt(getenv("mapreduce_map_input_start"), 10, 64)
	return placeOf(source, index, file, start)
}

func placeOf(source, path int, file string, start int64) []byte {
	// A directory's files come before those of a sibling whose name is longer.
	file = strings.ReplaceAll(file, "/", "\x02")
	tuple := abi.AppendInt(abi.AppendArray(nil, 4), int64(source))
	tuple = abi.AppendString(abi.AppendInt(tuple, int64(path)), file)
	key, _, _, _ := new(order.Order).Append(nil, abi.AppendInt(tuple, start), 0) // it is well formed
	return sortable.AppendEncode(nil, key)
}
