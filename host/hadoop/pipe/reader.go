package pipe

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"

	"wasmr/abi"
)

// lineReader reads what a lineWriter printed, all shuffled or all stored.
type lineReader struct {
	// The current line, which lasts until the next.
	ok         bool   // false at the end, or after an error
	heading    []byte // its PARTITION, or its stage's number
	place      []byte // without the count
	key, value []byte

	number   int64
	err      error
	scanner  *bufio.Scanner
	shuffled bool
	crc      *crc32.Table
	checksum []byte
}

// newLineReader reads the first line.
func newLineReader(in io.Reader, shuffled bool) *lineReader {
	r := &lineReader{scanner: bufio.NewScanner(in), shuffled: shuffled, crc: crc32.MakeTable(crc32.Castagnoli)}
	r.scanner.Buffer(make([]byte, bufferSize), 6*abi.MaxRecord)
	r.next()
	return r
}

func (r *lineReader) next() {
	r.number++
	r.ok = r.scanner.Scan()
	switch {
	case !r.ok:
		r.err = r.scanner.Err()
	case !r.parse(r.scanner.Bytes()):
		r.ok, r.err = false, r.malformed()
	}
}

func (r *lineReader) parse(line []byte) bool {
	var key, payload []byte
	if r.shuffled {
		r.heading, line = cutAt(line, '\t')
		key, line = cutAt(line, '\t')
		r.place, line = cutAt(line, ',')
		_, payload = cutAt(line, '\t')
	} else {
		r.heading, payload = cutAt(line, '.')
	}
	payload, marked := bytes.CutPrefix(payload, []byte(versionMark))
	var keyErr, valueErr error
	r.key, keyErr = sortable.AppendDecode(r.key[:0], key)
	r.value, valueErr = sortable.AppendDecode(r.value[:0], payload)
	size := len(r.value) - checksumSize
	if !marked || keyErr != nil || valueErr != nil || size < 0 {
		return false
	}
	sent := r.value[size:]
	r.value = r.value[:size]
	r.checksum = appendChecksum(r.checksum[:0], r.crc, r.key, r.value)
	return bytes.Equal(sent, r.checksum)
}

// cutAt returns all of b, and nothing after it, if it lacks the separator.
func cutAt(b []byte, separator byte) (before, after []byte) {
	i := bytes.IndexByte(b, separator)
	if i < 0 {
		return b, nil
	}
	return b[:i], b[i+1:]
}

// index returns the number of the current line's partition or stage.
func (r *lineReader) index() (int, error) {
	digits, _ := cutAt(r.heading, '.')
	n, err := strconv.ParseUint(string(digits), 10, 31)
	if err != nil {
		return 0, r.malformed()
	}
	return int(n), nil
}

func (r *lineReader) malformed() error {
	writer := "an earlier stage"
	if r.shuffled {
		writer = "the map step"
	}
	return fmt.Errorf("line %d of the input is not one that wasmr pipe prints for %s, in this version: %.100q", r.number, writer, r.scanner.Bytes())
}

func (r *lineReader) unsorted(fault string) error {
	return fmt.Errorf("line %d of the input %s: sort the lines by their bytes, as LC_ALL=C sort does", r.number, fault)
}

// A partition is the lines that lie together under one PARTITION.
type partition struct {
	*lineReader
	index int
	field []byte
}

// more reports whether the current line is still one of the partition's.
func (p partition) more() bool { return p.ok && bytes.Equal(p.heading, p.field) }

// eachPartition calls take for each partition, which must read all its lines.
func (r *lineReader) eachPartition(take func(partition) error) error {
	seen := map[int]bool{}
	for r.ok {
		index, err := r.index()
		if err != nil {
			return err
		}
		if seen[index] {
			return r.unsorted(fmt.Sprint("goes back to partition ", index))
		}
		seen[index] = true
		err = take(partition{r, index, bytes.Clone(r.heading)})
		if err != nil {
			return err
		}
	}
	return r.err
}
