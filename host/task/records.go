package task

import (
	"io"

	"wasmr/abi"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
)

// recordSplitSize is where a stage's output is cut into the splits of later stages.
const recordSplitSize = 16 << 20

var pairHead = []byte{abi.PairByte}

// recordWriter writes the output of a stage that is not the last, as the map batches of the next.
type recordWriter struct {
	path, codec string
	writer      *shuffle.Writer
	sizes       []int64
	open        int64 // bytes in the segment being written
	count       int64
}

func (w *recordWriter) write(batch []byte) (err error) {
	if w.writer == nil && len(batch) > 0 {
		if w.writer, err = shuffle.Create(w.path, w.codec); err != nil {
			return err
		}
	}
	for len(batch) > 0 && err == nil {
		end := abi.Skip(batch, abi.Skip(batch, 0))
		if end == abi.Invalid {
			return &shuffle.DataError{Err: abi.ErrMalformed}
		}
		if end > abi.MaxRecord {
			return &shuffle.DataError{Err: shuffle.ErrTooLarge}
		}
		w.writer.Append(pairHead, batch[:end])
		w.count++
		if w.open += int64(1 + end); w.open >= recordSplitSize {
			w.endSegment()
		}
		batch, err = batch[end:], w.writer.Err()
	}
	return err
}

func (w *recordWriter) endSegment() {
	w.writer.EndSegment()
	w.sizes, w.open = append(w.sizes, w.open), 0
}

func (w *recordWriter) close(result *Result) error {
	if w.writer == nil {
		return nil
	}
	if w.open > 0 {
		w.endSegment()
	}
	run, err := w.writer.Close()
	if len(run.Ends) > 0 {
		result.Records, result.RecordBytes = &run, w.sizes
		result.Counters.Add(counter.ScratchBytesWritten, run.Ends[len(run.Ends)-1])
	}
	return err
}

// recordFeed reads what recordWriter wrote.
type recordFeed struct {
	segments []shuffle.Segment
	reader   *shuffle.Reader
	done     int64 // stored bytes of the segments that are finished
	block    []byte
	records  int // in block
}

func (f *recordFeed) Fill(buf []byte) (n, records int, err error) {
	for len(f.block) == 0 {
		if err := f.nextBlock(); err != nil {
			return 0, 0, err
		}
	}
	if n, records = len(f.block), f.records; n > len(buf) {
		for n, records = 0, 0; ; records++ {
			end := abi.Skip(f.block, n)
			if end > len(buf) {
				if n == 0 {
					return 0, 0, &abi.TooSmallError{Need: end}
				}
				break
			}
			n = end
		}
	}
	copy(buf, f.block[:n])
	f.block, f.records = f.block[n:], f.records-records
	return n, records, nil
}

func (f *recordFeed) nextBlock() (err error) {
	if f.reader == nil {
		if len(f.segments) == 0 {
			return io.EOF
		}
		if f.reader, err = shuffle.Open(f.segments[0]); err != nil {
			return err
		}
		f.segments = f.segments[1:]
	}
	if f.block, f.records, err = f.reader.Next(); err == io.EOF {
		f.done += f.reader.BytesRead()
		return f.Close()
	}
	return err
}

func (f *recordFeed) BytesRead() int64 {
	if f.reader == nil {
		return f.done
	}
	return f.done + f.reader.BytesRead()
}

func (f *recordFeed) Close() error {
	if f.reader != nil {
		f.reader.Close()
		f.reader = nil
	}
	return nil
}
