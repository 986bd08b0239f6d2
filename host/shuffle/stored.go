package shuffle

import (
	"path/filepath"

	"wasmr/abi"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/segment"
	"wasmr/internal/overcopy"
)

// A stored record is a MessagePack pair of a key and a value, so a block of them is a map batch.

// storedSegmentSize is where stored records are cut into the splits of later stages.
const storedSegmentSize = 16 << 20

// storedWriter writes one run, in the order that the records come.
type storedWriter struct {
	config  Config
	writer  *segment.Writer // nil until there is a record
	open    int64           // bytes in the segment being written
	written Written
}

// NewStoredWriter returns the writer of a stage's output. It needs no memory.
func NewStoredWriter(config Config) Writer { return &storedWriter{config: config} }

func (w *storedWriter) Collect(batch []byte) (err error) {
	if len(batch) == 0 {
		return nil
	}
	if w.writer == nil {
		w.writer, err = segment.Create(filepath.Join(w.config.Dir, "records"), w.config.Codec)
		if err != nil {
			return err
		}
	}
	for i := 0; i < len(batch); {
		end, err := emitted.PairEnd(batch, i, abi.Skip(batch, i))
		if err != nil {
			return err
		}
		w.writer.Commit(overcopy.Append(append(w.writer.Pending(), abi.PairByte), batch[i:end]))
		w.written.Stats.Records++
		w.open += int64(1 + end - i)
		if w.open >= storedSegmentSize {
			w.endSegment()
		}
		i = end
	}
	return w.writer.Err()
}

func (w *storedWriter) endSegment() {
	w.writer.EndSegment()
	w.written.Bytes = append(w.written.Bytes, w.open)
	w.open = 0
}

func (w *storedWriter) EndSplit() error {
	if w.open > 0 {
		w.endSegment()
	}
	return nil
}

func (w *storedWriter) Finish() (Written, error) {
	if w.writer == nil {
		return w.written, nil
	}
	if w.open > 0 {
		w.endSegment()
	}
	run, err := w.writer.Close()
	if run.Segments > 0 {
		w.written.Runs = []Run{run}
		w.written.Stats.BytesWritten = run.Size
	}
	return w.written, err
}

// storedReader gives stored records as map batches.
type storedReader struct {
	blocks  *segment.Sequence
	total   int64
	block   []byte // what is left of the last
	records int    // in block
}

// OpenStored reads what a stored or a hashed writer wrote.
func OpenStored(segments []Segment) Reader {
	return &storedReader{blocks: segment.NewSequence(segments), total: segment.TotalLength(segments)}
}

func (r *storedReader) Fill(buf []byte) (n, records int, err error) {
	if len(r.block) == 0 {
		r.block, r.records, err = r.blocks.Next()
		if err != nil {
			return 0, 0, err
		}
	}
	n, records = len(r.block), r.records
	if n > len(buf) {
		n, records = wholeRecords(r.block, len(buf))
	}
	if n == 0 {
		return 0, 0, &abi.TooSmallError{Need: abi.Skip(r.block, 0)}
	}
	copy(buf, r.block[:n])
	r.block, r.records = r.block[n:], r.records-records
	return n, records, nil
}

// wholeRecords measures the first records of a block that fit in limit bytes, which is less than all.
func wholeRecords(block []byte, limit int) (size, records int) {
	for end := abi.Skip(block, 0); end <= limit; end = abi.Skip(block, end) {
		size = end
		records++
	}
	return size, records
}

func (r *storedReader) Progress() float64 {
	return min(float64(r.blocks.BytesRead())/float64(max(r.total, 1)), 1)
}

func (r *storedReader) Stats() Stats { return Stats{BytesRead: r.blocks.BytesRead()} }

func (r *storedReader) Close() { r.blocks.Close() }
