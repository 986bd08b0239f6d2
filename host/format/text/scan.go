package text

import (
	"errors"
	"io"
	"sync"

	"wasmr/host/format"
	"wasmr/host/format/text/window"
)

// scan cuts a file whose records may hold line endings, on several cores.
//
// Only a scan from the top can tell where such a record starts. But a line ending nearly always ends one,
// so it guesses the next few cuts by that, and scans from each guess at once. A guess is right if the scan
// before it ends there, and all that follow a wrong one are dropped. So the cuts are those of a single scan.
type scan struct {
	framer *Framer
	src    *format.Source
	size   int64 // of a piece
}

var errLongGuess = errors.New("a record is too long to be read from a guess")

// stretch is a scan from one cut to the next.
type stretch struct {
	start, end int64
	err        error
}

// mayScan reports whether a scan is needed, and can be shared among cores.
func (f *Framer) mayScan(src *format.Source) bool {
	return src.Cores > 1 && f.mayHoldEndings() && !f.overlaps()
}

// cut yields the pieces from the record at start on.
func (s scan) cut(start int64, layout []byte, yield func(format.Piece) error) error {
	for width := s.src.Cores; start < s.src.Length; {
		stretches, right := s.scanFrom(start, width), 0
		for ; right < len(stretches) && stretches[right].start == start; right++ {
			t := stretches[right]
			if t.err != nil && right == 0 {
				return t.err
			}
			if t.err != nil {
				break // it may only have met a long record
			}
			if err := yield(format.Piece{Base: start, Offset: start, Length: t.end - start, Layout: layout}); err != nil {
				return err
			}
			start = t.end
		}
		width = min(2*right, s.src.Cores) // little is wasted on a file where guesses fail
	}
	return nil
}

// scanFrom scans up to so many stretches, of which the first starts at a record.
func (s scan) scanFrom(start int64, width int) []stretch {
	var scanning sync.WaitGroup
	defer scanning.Wait()
	stretches := make([]stretch, width)
	lines := Framer{Delimiter: s.framer.Delimiter}
	for i := range stretches {
		t := &stretches[i]
		t.start = start
		scanning.Go(func() { t.end, t.err = s.pass(s.framer, t.start, i > 0) })
		var err error
		start, err = s.pass(&lines, start, true)
		if err != nil || start >= s.src.Length {
			return stretches[:i+1]
		}
	}
	return stretches
}

// pass returns where the piece ends that starts at start.
func (s scan) pass(f *Framer, start int64, isGuess bool) (end int64, err error) {
	w := window.New(rest{io.NewSectionReader(s.src.Stored, start, s.src.Length-start), isGuess}, start)
	defer w.Release()
	err = f.passBytes(w, s.size)
	if err == io.EOF {
		err = nil
	}
	return w.Offset(), err
}

// rest is a file from some place on, as a window.Skipper.
type rest struct {
	*io.SectionReader
	// From a wrong guess, much of a file can seem to be one quoted record. So that no window grows to hold
	// it, a read from a guess must be short.
	isGuess bool
}

func (s rest) Read(p []byte) (int, error) {
	if s.isGuess && len(p) > 2*window.Size {
		return 0, errLongGuess
	}
	return s.SectionReader.Read(p)
}

func (s rest) Skip(n int64) (int64, error) {
	at, _ := s.Seek(0, io.SeekCurrent)
	n = min(n, s.Size()-at)
	_, err := s.Seek(n, io.SeekCurrent)
	return n, err
}
