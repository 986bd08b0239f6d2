package task

import (
	"errors"
	"io"
	"slices"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/output"
)

// feed yields batches, and counts the units that start in each: records for a map, groups otherwise.
// Only a bare io.EOF is its end. A wrapped one is a file that was cut short.
type feed interface {
	Fill(buf []byte) (n, units int, err error)
}

// fileFeed is a feed that knows where the records of its last batch came from.
type fileFeed interface {
	Position(i int) (file string, offset int64)
}

// Withheld is the units of a feed, numbered from 1, that a guest is not given.
type Withheld struct {
	Through int64   // all up to this one
	Units   []int64 // and these, which are later and in order
}

func (w Withheld) has(unit int64) bool {
	_, found := slices.BinarySearch(w.Units, unit)
	return found || unit <= w.Through
}

// anyIn reports whether a unit from first to last is withheld.
func (w Withheld) anyIn(first, last int64) bool {
	at, _ := slices.BinarySearch(w.Units, first)
	return first <= w.Through && w.Through > 0 || at < len(w.Units) && w.Units[at] <= last
}

// unitAt returns the unit that a guest is at when its cursor has this value.
func (w Withheld) unitAt(cursor uint64) int64 {
	unit := w.Through + int64(cursor)
	for _, withheld := range w.Units {
		if withheld > unit {
			break
		}
		unit++
	}
	return unit
}

// supply stands between a feed and a guest.
type supply struct {
	feed     feed
	grouped  bool
	withheld Withheld
	limit    int64 // on records; 0 is none

	onRefused  func(*input.BadRecordError) error // a record that the format refused; nil passes over it
	onWithheld func(unit int64, r record) error  // may be nil
	onBatch    func()                            // may be nil

	read, delivered int64 // units
	before          int64 // units read before the last batch
	key             []byte
}

// record is one record of a batch.
type record struct {
	bytes      []byte
	key, value []byte // of a grouped record; a map record is all value
	index      int    // in its batch
}

func (s *supply) fill(buf []byte) (int, error) {
	for {
		if s.limit > 0 && s.read >= s.limit {
			return 0, io.EOF
		}
		n, units, err := s.feed.Fill(buf)
		if refused, ok := errors.AsType[*input.BadRecordError](err); ok {
			if s.onRefused != nil {
				if err := s.onRefused(refused); err != nil {
					return 0, err
				}
			}
			continue
		}
		if err != nil {
			return 0, err
		}
		s.before = s.read
		if s.limit > 0 && s.read+int64(units) > s.limit {
			units, n = int(s.limit-s.read), 0
			for range units {
				n = abi.Skip(buf, n)
			}
		}
		s.read += int64(units)
		if s.withheld.anyIn(s.before, s.read) {
			n, units, err = s.filter(buf[:n])
		}
		s.delivered += int64(units)
		if s.onBatch != nil {
			s.onBatch()
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
}

// each visits the records of the feed's last batch, with the unit that each belongs to.
func (s *supply) each(batch []byte, visit func(unit int64, first bool, r record) error) error {
	unit := s.before
	for i, index := 0, 0; i < len(batch); index++ {
		value, first := i, true
		if s.grouped {
			if value, first = i+1, batch[i] == abi.NewGroup; batch[i] != abi.SameKey {
				value = abi.Skip(batch, i+1)
				s.key = append(s.key[:0], batch[i+1:value]...) // a visit may overwrite the batch
			}
		}
		if first {
			unit++
		}
		end := abi.Skip(batch, value)
		if err := visit(unit, first, record{batch[i:end], s.key, batch[value:end], index}); err != nil {
			return err
		}
		i = end
	}
	return nil
}

// filter drops the withheld units from a batch.
func (s *supply) filter(batch []byte) (n, units int, err error) {
	err = s.each(batch, func(unit int64, first bool, r record) error {
		if !s.withheld.has(unit) {
			if n += copy(batch[n:], r.bytes); first {
				units++
			}
			return nil
		}
		if s.onWithheld == nil {
			return nil
		}
		return s.onWithheld(unit, r)
	})
	return n, units, err
}

// position returns the source of the record that a cursor names, if it is in the last batch.
func (s *supply) position(cursor uint64) (file string, offset int64) {
	if unit := s.withheld.unitAt(cursor); cursor <= uint64(s.delivered) && unit > s.before && unit <= s.read {
		return s.positionOf(int(unit - s.before - 1))
	}
	return "", 0
}

func (s *supply) positionOf(index int) (file string, offset int64) {
	if files, ok := s.feed.(fileFeed); ok {
		return files.Position(index)
	}
	return "", 0
}

// text returns a record of the last batch as users know it.
func (s *supply) text(r record) []byte {
	if reader, ok := s.feed.(interface{ Text(int) []byte }); ok {
		if text := reader.Text(r.index); text != nil {
			return text
		}
	}
	var text []byte
	if s.grouped {
		text = append(output.AppendText(nil, r.key), '\t')
	}
	return output.AppendText(text, r.value)
}

// batchSize is that of the batches that the host takes itself.
const batchSize = 128 << 10

// drain passes each batch to visit, for work that needs no guest.
func (s *supply) drain(visit sink) error {
	buf := make([]byte, batchSize)
	for {
		n, err := s.fill(buf)
		if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
			buf = make([]byte, small.Need)
			continue
		}
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = visit(buf[:n])
		}
		if err != nil {
			return err
		}
	}
}
