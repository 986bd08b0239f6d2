package parquet

import (
	"errors"
	"io"
	"math/bits"
	"slices"

	meta "github.com/parquet-go/parquet-go/format"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/vector"
)

// leafReader reads one stored column of a row group.
//
// A page is a series of levels, and has a value for each level that is fully defined. position says
// which level is next. Moving it costs nothing: the page is loaded, and its decoders catch up, only
// when levels are read. So a page that nothing is read from is never unpacked, and a reader that has
// given up its buffers can go on where it was.
type leafReader struct {
	*node
	pages
	skipped  *format.Skipped
	position int
	wasRead  bool // the current page

	buffers       *pageBuffers
	hasDictionary bool // in buffers
	isLoaded      bool // the current page is in buffers, and the fields below are set
	decoded       int  // the position of the decoders
	repetitions   hybrid
	definitions   hybrid
	isCoded       bool // the values are codes, and not plain
	codes         hybrid
	plain         plainValues

	// What read gave last.
	repetitionLevels []uint32
	definitionLevels []uint32 // empty if all are fully defined
	values           vector.Vector

	codeBuffer  []uint32
	entryBuffer entryBuffer
}

func (l *leafReader) start(src io.ReaderAt, c chunk, readAhead int64) {
	l.pages.start(src, c, readAhead)
	l.position, l.wasRead, l.hasDictionary, l.isLoaded = 0, true, false, false
}

// ahead returns how many levels the page has left, and turns to the next if there are none.
// After the last it returns io.EOF.
func (l *leafReader) ahead() (int, error) {
	for l.position >= l.current.values() {
		if !l.wasRead {
			l.skipped.Pages++
		}
		l.wasRead = true
		passed := l.current.values()
		l.takeBuffers()
		if err := l.turn(); err != nil {
			return 0, err
		}
		l.position -= passed
		l.wasRead, l.isLoaded = false, false
	}
	return l.current.values() - l.position, nil
}

func (l *leafReader) takeBuffers() {
	if l.buffers == nil {
		l.buffers = pageBufferPool.Get().(*pageBuffers)
		l.buf = l.buffers.stored[:0]
	}
}

// release gives up the memory that depends on the size of pages, and with it what read gave last.
func (l *leafReader) release() {
	if l.buffers != nil {
		l.buffers.stored = l.buf
		pageBufferPool.Put(l.buffers)
	}
	l.buffers, l.buf, l.hasDictionary, l.isLoaded = nil, nil, false, false
	l.repetitions, l.definitions, l.codes, l.plain = hybrid{}, hybrid{}, hybrid{}, plainValues{}
	l.values, l.entryBuffer.Entries = vector.Vector{}, vector.Entries{}
}

// footprint estimates the memory that the reader needs for its current page.
func (l *leafReader) footprint() int64 {
	const perEntry = 8
	stored := max(l.current.StoredSize, l.dictionary.StoredSize)
	size := int64(stored) + int64(l.current.UnpackedSize) + int64(l.dictionary.UnpackedSize) + perEntry*int64(l.dictionary.Dictionary.Values)
	if encoding := l.current.encoding(); encoding != meta.Plain && !isDictionary(encoding) {
		size += perEntry*int64(l.current.values()) + int64(l.current.UnpackedSize)
	}
	return size
}

func (p *page) encoding() meta.Encoding {
	if p.Type == meta.DataPageV2 {
		return p.V2.Encoding
	}
	return p.V1.Encoding
}

func isDictionary(e meta.Encoding) bool {
	return e == meta.RLEDictionary || e == meta.PlainDictionary //nolint:staticcheck // files still use the old name
}

// read decodes the next count levels, which must be in the page, and their values.
func (l *leafReader) read(count int) error {
	if !l.isLoaded {
		if err := l.load(); err != nil {
			return err
		}
	}
	for l.decoded < l.position {
		if err := l.skipLevels(min(l.position-l.decoded, vector.MaxRows)); err != nil {
			return err
		}
	}
	present, err := l.readLevels(count)
	if err != nil {
		return err
	}
	l.position += count
	if !l.isCoded || present == 0 {
		l.values = vector.Vector{Entries: &l.entryBuffer.Entries}
		return l.plain.read(&l.entryBuffer, present, l.typ.decode)
	}
	l.codeBuffer = slices.Grow(l.codeBuffer[:0], count)[:present]
	l.values = vector.Vector{Entries: &l.buffers.entries.Entries, Codes: l.codeBuffer}
	if err := l.codes.read(l.codeBuffer); err != nil {
		return err
	}
	if entries := l.values.Len(); entries < 1<<l.codes.width && !allBelow(l.codeBuffer, uint32(entries)) {
		return errCorrupt
	}
	return nil
}

func (l *leafReader) skipLevels(count int) error {
	present, err := l.readLevels(count)
	switch {
	case err != nil:
		return err
	case l.isCoded:
		return l.codes.skip(present)
	}
	_, err = l.plain.take(&l.entryBuffer, present)
	return err
}

// readLevels decodes count levels, and returns how many of them have values.
func (l *leafReader) readLevels(count int) (present int, err error) {
	l.decoded += count
	if l.repetition > 0 {
		l.repetitionLevels = slices.Grow(l.repetitionLevels[:0], count)[:count]
		if err := l.repetitions.read(l.repetitionLevels); err != nil {
			return 0, err
		}
	}
	l.definitionLevels = l.definitionLevels[:0]
	if l.definition == 0 || l.definitions.skipRepeats(l.definition, count) {
		return count, nil
	}
	l.definitionLevels = slices.Grow(l.definitionLevels, count)[:count]
	if err := l.definitions.read(l.definitionLevels); err != nil {
		return 0, err
	}
	if !allBelow(l.definitionLevels, l.definition+1) {
		return 0, errCorrupt
	}
	full := l.definition
	for _, level := range l.definitionLevels {
		if level == full {
			present++
		}
	}
	return present, nil
}

// load unpacks the current page, and sets the decoders to its start.
func (l *leafReader) load() (err error) {
	l.takeBuffers()
	encoding := l.current.encoding()
	l.isCoded = isDictionary(encoding)
	if l.isCoded && !l.hasDictionary {
		if err := l.loadDictionary(); err != nil {
			return err
		}
	}
	if l.buffers.unpacked, err = l.body(&l.current, l.buffers.unpacked); err != nil {
		return err
	}
	data, err := l.cutLevels(l.buffers.unpacked)
	if err != nil {
		return err
	}
	l.codes, l.plain = hybrid{}, plainValues{width: l.typ.width}
	switch {
	case l.isCoded && len(data) > 0:
		l.codes = hybrid{width: uint(data[0]), data: data[1:]}
	case l.isCoded: // a page of nulls
	case encoding == meta.Plain && l.Type.V != meta.Boolean:
		l.plain.data = data
	default:
		present, err := l.countValues()
		if err != nil {
			return err
		}
		if l.plain.data, l.buffers.plain, err = toPlain(l.buffers.plain, data, encoding, l.node, present); err != nil {
			return err
		}
	}
	l.decoded, l.isLoaded, l.wasRead = 0, true, true
	return nil
}

// countValues returns how many of a new page's levels have values.
func (l *leafReader) countValues() (total int, err error) {
	repetitions, definitions := l.repetitions, l.definitions
	for left := l.current.values(); left > 0 && err == nil; left -= vector.MaxRows {
		var present int
		present, err = l.readLevels(min(left, vector.MaxRows))
		total += present
	}
	l.repetitions, l.definitions = repetitions, definitions
	return total, err
}

func (l *leafReader) loadDictionary() (err error) {
	b, count := l.buffers, int(l.dictionary.Dictionary.Values)
	b.dictionary = b.dictionary[:0]
	if l.dictionary.offset != 0 {
		if b.dictionary, err = l.body(&l.dictionary, b.dictionary); err != nil {
			return err
		}
	}
	if count > 8*len(b.dictionary) {
		return errCorrupt
	}
	plain := plainValues{width: l.typ.width}
	if plain.data, _, err = toPlain(nil, b.dictionary, meta.Plain, l.node, count); err != nil {
		return err
	}
	if err := plain.read(&b.entries, count, l.typ.decode); err != nil {
		return err
	}
	b.entries.Dictionary, l.hasDictionary = vector.NewDictionary(), true
	return nil
}

// cutLevels sets the decoders of the levels that a page starts with, and returns the rest of it.
func (l *leafReader) cutLevels(data []byte) (_ []byte, err error) {
	header := &l.current
	l.repetitions = hybrid{width: uint(bits.Len32(l.repetition))}
	l.definitions = hybrid{width: uint(bits.Len32(l.definition))}
	if header.Type == meta.DataPageV2 {
		l.repetitions.data, data = data[:header.V2.RepetitionSize], data[header.V2.RepetitionSize:]
		l.definitions.data, data = data[:header.V2.DefinitionSize], data[header.V2.DefinitionSize:]
		return data, nil
	}
	if l.repetition > 0 && header.V1.RepetitionEncoding != meta.RLE || l.definition > 0 && header.V1.DefinitionEncoding != meta.RLE {
		return nil, errors.New("its levels have the retired encoding BIT_PACKED, which cannot be read")
	}
	if l.repetition > 0 {
		l.repetitions.data, data, err = cutPrefixed(data)
	}
	if l.definition > 0 && err == nil {
		l.definitions.data, data, err = cutPrefixed(data)
	}
	return data, err
}

// end checks that every level has been passed.
func (l *leafReader) end() error {
	_, err := l.ahead()
	switch err {
	case nil:
		return errCorrupt
	case io.EOF:
		return nil
	}
	return err
}

func (l *leafReader) isAlwaysNull() bool { return l.typ.field.Type == abi.TypeNil }
