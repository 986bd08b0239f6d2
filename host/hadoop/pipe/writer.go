package pipe

import (
	"bufio"
	"bytes"
	"hash/crc32"
	"io"
	"strconv"
)

// lineWriter prints lines. An error in writing shows at Flush, and at every later call.
type lineWriter struct {
	*bufio.Writer
	place   []byte
	crc     *crc32.Table
	lastKey []byte
	count   int64 // orders the lines that have one key
	payload []byte
}

func newLineWriter(w io.Writer) *lineWriter {
	return &lineWriter{Writer: bufio.NewWriterSize(w, bufferSize), crc: crc32.MakeTable(crc32.Castagnoli)}
}

// sorted prints a shuffled line. Lines with one partition and key must come together.
func (w *lineWriter) sorted(partition, key, value []byte) error {
	if !bytes.Equal(key, w.lastKey) {
		w.count = 0
		w.lastKey = append(w.lastKey[:0], key...)
	}
	return w.shuffled(partition, key, value)
}

// shuffled prints a shuffled line that sorts after all earlier ones with its partition and key.
func (w *lineWriter) shuffled(partition, key, value []byte) error {
	line := append(append(w.AvailableBuffer(), partition...), '\t')
	line = append(sortable.AppendEncode(line, key), '\t')
	line = append(append(line, w.place...), ',', 0)
	digits := len(line)
	line = strconv.AppendInt(line, w.count, 36)
	line[digits-1] = byte('0' + len(line) - digits) // the count of digits, so that a longer number sorts later
	w.count++
	return w.end(append(line, '\t'), key, value)
}

// stored prints a MessagePack pair that a stage made.
func (w *lineWriter) stored(stage int, pair []byte) error {
	line := strconv.AppendInt(w.AvailableBuffer(), int64(stage), 10)
	return w.end(append(line, '.'), nil, pair)
}

func (w *lineWriter) end(line, key, value []byte) error {
	w.payload = appendChecksum(append(w.payload[:0], value...), w.crc, key, value)
	line = sortable.AppendEncode(append(line, versionMark...), w.payload)
	_, err := w.Write(append(line, '\n'))
	return err
}
