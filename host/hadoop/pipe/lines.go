// Package pipe runs single steps of a plugin over standard input and output, so that Hadoop or Spark
// can do the splitting, shuffling and scheduling.
package pipe

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/hadoop/streaming/command"
)

// A record on its way to a reducer is a line of four fields, with tabs between them:
//
//	PARTITION  its number, a dot, and letters that make Hadoop's hash of the field pick that partition
//	KEY        the sort key
//	PLACE      where the mapper's input lies, a comma, and a count, which keep a key's values in input order
//	RECORD     recordMark, and the key and value as a MessagePack pair
//
// So sorting whole lines by their bytes gives the engine's order. A record on its way to another stage
// is the last field alone.
const recordMark = "1:" // the version of this format

// noRecord follows PARTITION in a line that only gives a reducer some input. Hadoop drops what a reducer
// with none prints, and a plugin's finish hook may have something to say all the same.
const noRecord = "\t\t\t" + recordMark

// sortable is base 64 with its digits in ASCII order, all above the tab and the comma.
var sortable = base64.NewEncoding("-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz").WithPadding(base64.NoPadding)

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

// placeField orders mappers as the engine does: by source, input path, file and offset. Hadoop tells a
// command these in its environment. Spark does not, and its own partition numbers serve instead.
func placeField(source int, getenv func(string) string) []byte {
	file, paths := getenv("mapreduce_map_input_file"), strings.Split(getenv("mapreduce_input_fileinputformat_inputdir"), ",")
	index := len(paths)
	for i, path := range paths {
		if rest, ok := strings.CutPrefix(file, path); ok && (rest == "" || rest[0] == '/') {
			index, file = i, rest
			break
		}
	}
	start, _ := strconv.ParseInt(getenv("mapreduce_map_input_start"), 10, 64)
	// A directory's files come before those of a sibling whose name is longer.
	file = strings.ReplaceAll(file, "/", "\x02")
	tuple := abi.AppendInt(abi.AppendString(abi.AppendInt(abi.AppendInt(abi.AppendArray(nil, 4), int64(source)), int64(index)), file), start)
	key, _, _, _ := new(order.Order).Append(nil, tuple, 0) // it is well formed
	return sortable.AppendEncode(nil, key)
}

// lineWriter prints records.
type lineWriter struct {
	*bufio.Writer
	order            order.Order
	partition, place []byte
	key, last, pair  []byte
	count            int64 // of earlier records with the same key
}

// record prints a MessagePack pair as the last field of a line.
func (w *lineWriter) record(line, pair []byte) error {
	_, err := w.Write(append(sortable.AppendEncode(append(line, recordMark...), pair), '\n'))
	return err
}

// shuffled prints a batch of `key value` records that are in order.
func (w *lineWriter) shuffled(batch []byte) error {
	for len(batch) > 0 {
		key, _, value, err := w.order.Append(w.last[:0], batch, 0)
		if err != nil {
			return err
		}
		w.count++
		if !bytes.Equal(key, w.key) {
			w.count = 0
		}
		w.key, w.last = key, w.key
		line := sortable.AppendEncode(append(append(w.AvailableBuffer(), w.partition...), '\t'), key)
		line = append(append(append(line, '\t'), w.place...), ',', 0)
		digits := len(line)
		line = strconv.AppendInt(line, w.count, 36)
		line[digits-1] = byte('0' + len(line) - digits) // so that a longer number sorts later
		end := abi.Skip(batch, value)
		w.pair, batch = append(append(w.pair[:0], abi.PairByte), batch[:end]...), batch[end:]
		if err := w.record(append(line, '\t'), w.pair); err != nil {
			return err
		}
	}
	return nil
}

// lineReader reads what a lineWriter printed.
type lineReader struct {
	*bufio.Scanner
	shuffled bool // the lines have all four fields
	number   int64
	pending  bool // the scanner's line has not been taken
}

func newLineReader(r io.Reader, shuffled bool) *lineReader {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, bufferSize), 6*abi.MaxRecord)
	return &lineReader{Scanner: scanner, shuffled: shuffled}
}

func (r *lineReader) more() bool {
	if !r.pending {
		r.pending = r.Scan()
		r.number++
	}
	return r.pending
}

func (r *lineReader) malformed() error {
	writer := "an earlier stage"
	if r.shuffled {
		writer = "the map step"
	}
	return fmt.Errorf("line %d of the input is not one that wasmr pipe prints for %s: %.100q", r.number, writer, r.Bytes())
}

// heading returns the partition of the next line, and its place without the count.
func (r *lineReader) heading() (partition int, place []byte, err error) {
	fields := bytes.Split(r.Bytes(), []byte("\t"))
	number, _, _ := bytes.Cut(fields[0], []byte("."))
	partition, err = strconv.Atoi(string(number))
	if err != nil || partition < 0 || len(fields) != 4 {
		return 0, nil, r.malformed()
	}
	place, _, _ = bytes.Cut(fields[2], []byte(","))
	return partition, bytes.Clone(place), nil
}

// save writes to a MessagePack file the records of the next lines, as far as they start with prefix.
func (r *lineReader) save(path string, prefix []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, bufferSize)
	for err == nil && r.more() && bytes.HasPrefix(r.Bytes(), prefix) {
		line := r.Bytes()
		r.pending = false
		if r.shuffled && bytes.HasSuffix(line, []byte(noRecord)) {
			continue
		}
		tab := bytes.LastIndexByte(line, '\t')
		text, marked := bytes.CutPrefix(line[tab+1:], []byte(recordMark))
		pair, bad := sortable.AppendDecode(w.AvailableBuffer(), text)
		if r.shuffled != (tab >= 0) || !marked || bad != nil || abi.Skip(pair, 0) != len(pair) || pair[0] != abi.PairByte {
			err = r.malformed()
		} else {
			_, err = w.Write(pair)
		}
	}
	return errors.Join(err, r.Err(), w.Flush(), file.Close())
}
