package segment

import "io"

// Sequence reads the blocks of several segments, one after another.
type Sequence struct {
	rest   []Segment
	reader *Reader
	done   int64 // stored bytes of the segments that are finished
}

// NewSequence opens each segment only when its turn comes.
func NewSequence(segments []Segment) *Sequence { return &Sequence{rest: segments} }

// Next is Reader.Next.
func (s *Sequence) Next() (block []byte, records int, err error) {
	for {
		if s.reader != nil {
			block, records, err = s.reader.Next()
			if err != io.EOF {
				return block, records, err
			}
		}
		if len(s.rest) == 0 {
			s.Close()
			return nil, 0, io.EOF
		}
		if err := s.openNext(); err != nil {
			return nil, 0, err
		}
	}
}

func (s *Sequence) openNext() error {
	next, err := Open(s.rest[0])
	if err != nil {
		return err
	}
	if s.reader != nil {
		next.Lend(s.reader.buf, s.reader.compressed)
	}
	s.Close()
	s.reader, s.rest = next, s.rest[1:]
	return nil
}

// BytesRead is the stored size of the blocks returned so far.
func (s *Sequence) BytesRead() int64 {
	if s.reader == nil {
		return s.done
	}
	return s.done + s.reader.BytesRead()
}

// Close releases the open file.
func (s *Sequence) Close() {
	if s.reader != nil {
		s.done += s.reader.BytesRead()
		s.reader.Close()
		s.reader = nil
	}
}

// TotalLength is the stored size of segments.
func TotalLength(segments []Segment) (total int64) {
	for _, s := range segments {
		total += s.Length
	}
	return total
}
