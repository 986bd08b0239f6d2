package shuffle

import (
	"os"
	"path/filepath"
)

const (
	flushSize = 4 * blockSize // small enough that the kernel copies it from cache
	// restBlocks are stored as they are after one that did not shrink, to spare the codec's time.
	restBlocks = 15
)

// Writer writes a run.
type Writer struct {
	run     Run
	file    *os.File
	codec   codec
	buf     []byte // sealed blocks, then the open one
	block   int    // where the open block starts in buf
	records int    // in the open block
	written int64
	packed  []byte
	resting int
	err     error
}

// Create starts a run in a new file.
func Create(path, codecName string) (*Writer, error) {
	c, err := codecNamed(codecName)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	return &Writer{run: Run{Path: path}, file: file, codec: c, buf: make([]byte, headerSize, flushSize+2*blockSize)}, nil
}

// Append adds one record, given as two parts. An error shows at Close.
func (w *Writer) Append(head, rest []byte) {
	w.buf = append(append(w.buf, head...), rest...)
	w.endRecord()
}

func (w *Writer) appendSorted(key, value []byte) {
	w.buf = appendRecord(w.buf, key, value)
	w.endRecord()
}

func (w *Writer) endRecord() {
	w.records++
	if len(w.buf)-w.block >= blockSize {
		w.endBlock()
	}
}

// EndSegment ends the current segment, which may be empty.
func (w *Writer) EndSegment() {
	if w.records > 0 {
		w.endBlock()
	}
	w.run.Ends = append(w.run.Ends, w.written+int64(w.block))
}

func (w *Writer) endBlock() {
	body := w.block + headerSize
	raw, used := len(w.buf)-body, codecNone
	if w.resting > 0 {
		w.resting--
	} else if w.codec != codecNone {
		if w.packed = w.codec.compress(w.packed, w.buf[body:]); len(w.packed) < raw-raw/8 {
			w.buf, used = append(w.buf[:body], w.packed...), w.codec
		} else if raw >= blockSize/2 {
			w.resting = restBlocks
		}
	}
	seal(w.buf[w.block:], raw, w.records, used)
	w.run.Block = max(w.run.Block, raw)
	w.block, w.records = len(w.buf), 0
	if w.block >= flushSize {
		w.flush()
	}
	w.buf = append(w.buf, make([]byte, headerSize)...)
}

func (w *Writer) flush() {
	if w.err == nil {
		_, w.err = w.file.Write(w.buf[:w.block])
	}
	w.written += int64(w.block)
	w.buf, w.block = w.buf[:0], 0
}

// Err returns the first error in writing so far.
func (w *Writer) Err() error { return w.err }

// Close returns the run of the segments that were ended. Scratch files are not synced.
func (w *Writer) Close() (Run, error) {
	w.flush()
	if err := w.file.Close(); w.err == nil {
		w.err = err
	}
	return w.run, w.err
}
