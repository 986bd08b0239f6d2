package segment

import (
	"os"
	"path/filepath"
)

const (
	flushSize = 4 * blockSize // small enough that the kernel copies it from cache
	// blocksLeftPlain are stored as they are after one that did not shrink, to spare the codec's time.
	blocksLeftPlain = 15
)

// Writer writes a run. An error in writing shows at Err and Close.
type Writer struct {
	run        Run
	file       *os.File
	codec      codec
	flags      byte   // of every block
	buf        []byte // sealed blocks, then the open one
	block      int    // where the open block starts in buf
	records    int    // in the open block
	written    int64
	compressed []byte
	leftPlain  int // blocks still to be stored without trying the codec
	err        error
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

// Pending returns the writer's buffer. The caller appends one record, and passes the result to Commit.
func (w *Writer) Pending() []byte { return w.buf }

// Commit takes back the buffer that Pending returned.
func (w *Writer) Commit(buf []byte) {
	w.buf = buf
	w.records++
	if len(buf)-w.block >= blockSize {
		w.endBlock()
	}
}

// Append adds so many records.
func (w *Writer) Append(records []byte, count int) {
	if w.records > 0 && len(w.buf)-w.block+len(records) > blockSize {
		w.endBlock()
	}
	w.records += count - 1
	w.Commit(append(w.buf, records...))
}

// MarkUnsorted notes in the blocks to come that their keyed records are still to be sorted.
func (w *Writer) MarkUnsorted() { w.flags = unsorted }

// EndSegment ends the current segment, which may be empty.
func (w *Writer) EndSegment() {
	if w.records > 0 {
		w.endBlock()
	}
	w.run.Size = w.written + int64(w.block)
	w.run.Ends = append(w.run.Ends, w.run.Size)
	w.run.Segments++
}

func (w *Writer) endBlock() {
	raw := len(w.buf) - w.block - headerSize
	used := w.compressBlock()
	seal(w.buf[w.block:], raw, w.records, used, w.flags)
	w.run.Block = max(w.run.Block, raw)
	w.block, w.records = len(w.buf), 0
	if w.block >= flushSize {
		w.write(w.buf)
		w.buf, w.block = w.buf[:0], 0
	}
	w.buf = append(w.buf, make([]byte, headerSize)...)
}

// compressBlock compresses the open block if that saves an eighth, and returns the codec that it is in.
func (w *Writer) compressBlock() codec {
	if w.codec == codecNone || w.leftPlain > 0 {
		w.leftPlain--
		return codecNone
	}
	body := w.block + headerSize
	raw := len(w.buf) - body
	w.compressed = w.codec.compress(w.compressed, w.buf[body:])
	if len(w.compressed) < raw-raw/8 {
		w.buf = append(w.buf[:body], w.compressed...)
		return w.codec
	}
	if raw >= blockSize/2 {
		w.leftPlain = blocksLeftPlain
	}
	return codecNone
}

func (w *Writer) write(b []byte) {
	if w.err == nil {
		_, w.err = w.file.Write(b)
	}
	w.written += int64(len(b))
}

// Err returns the first error in writing so far.
func (w *Writer) Err() error { return w.err }

// Close returns the run of the segments that were ended. Scratch files are not synced.
func (w *Writer) Close() (Run, error) {
	w.write(w.run.appendIndex(w.buf[:w.block]))
	if err := w.file.Close(); w.err == nil {
		w.err = err
	}
	return w.run, w.err
}
