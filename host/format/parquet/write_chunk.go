package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"wasmr/internal/overcopy"
)

// chunkWriter gathers the pages of one leaf column of the open row group.
type chunkWriter struct {
	*node
	path []string

	// The open page.
	values      []byte // plain, but with a byte for each bool
	definitions []byte
	repetitions []byte
	present     int // values

	// The pages before it.
	pages       []byte
	locations   []meta.PageLocation // from the start of pages
	index       meta.ColumnIndex
	isUnbounded bool // a page has values, and no bounds
	rows        int64
	levels      int64
	nulls       int64
	unpacked    int64
	dictionary  dictionary
	codedPages  int32
}

// pageScratch is what the chunks of a file share while one of them ends a page.
type pageScratch struct {
	codec   meta.CompressionCodec
	body    []byte
	encoded []byte
	codes   []int32
	raw     entryBuffer
	typed   entryBuffer
}

func (c *chunkWriter) add(e entry, value []byte) {
	c.definitions = append(c.definitions, e.definition())
	if c.repetition > 0 {
		c.repetitions = append(c.repetitions, e.repetition())
	}
	if uint32(e.definition()) == c.definition {
		if c.typ.width == 0 {
			c.values = binary.LittleEndian.AppendUint32(c.values, uint32(len(value)))
		}
		c.values = overcopy.Append(c.values, value)
		c.present++
	}
}

func (c *chunkWriter) reset() {
	c.dictionary.reset()
	*c = chunkWriter{
		node: c.node, path: c.path, dictionary: c.dictionary,
		values: c.values[:0], definitions: c.definitions[:0], repetitions: c.repetitions[:0], pages: c.pages[:0],
	}
}

func (c *chunkWriter) endPage(s *pageScratch) error {
	levels, nulls := len(c.definitions), int64(len(c.definitions)-c.present)
	if levels == 0 {
		return nil
	}
	s.body = s.body[:0]
	if err := s.addLevels(c.repetitions, c.repetition); err != nil {
		return err
	}
	if err := s.addLevels(c.definitions, c.definition); err != nil {
		return err
	}
	if err := c.addBounds(s, nulls); err != nil {
		return err
	}
	encoding, err := c.addValues(s)
	if err != nil {
		return err
	}
	start := len(c.pages)
	c.pages, err = c.appendPage(c.pages, s, meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(meta.DataPageHeader{
		NumValues: int32(levels), Encoding: encoding, DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE,
		Statistics: meta.Statistics{NullCount: nulls},
	})})
	c.locations = append(c.locations, meta.PageLocation{Offset: int64(start), CompressedPageSize: int32(len(c.pages) - start), FirstRowIndex: c.rows})
	c.rows += int64(levels - len(c.repetitions) + bytes.Count(c.repetitions, []byte{0}))
	c.levels += int64(levels)
	c.nulls += nulls
	c.values, c.definitions, c.repetitions, c.present = c.values[:0], c.definitions[:0], c.repetitions[:0], 0
	return err
}

func (s *pageScratch) addLevels(levels []byte, most uint32) (err error) {
	if most > 0 {
		s.encoded, err = (&rle.Encoding{BitWidth: bits.Len32(most)}).EncodeLevels(s.encoded[:0], levels)
		s.body = append(binary.LittleEndian.AppendUint32(s.body, uint32(len(s.encoded))), s.encoded...)
	}
	return err
}

// addValues adds the open page's values to its body, as codes if a dictionary pays. It may overwrite them.
func (c *chunkWriter) addValues(s *pageScratch) (_ meta.Encoding, err error) {
	if c.Type.V == meta.Boolean {
		s.body = append(s.body, packBools(c.values)...)
		return meta.Plain, nil
	}
	var isCoded bool
	if c.present > 0 && !c.dictionary.isClosed {
		s.codes, isCoded = c.dictionary.encode(s.codes[:0], &s.raw.Entries, c.typ.width)
	}
	if !isCoded {
		s.body = append(s.body, c.values...)
		return meta.Plain, nil
	}
	width := max(1, bits.Len(uint(c.dictionary.count-1)))
	s.encoded, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(s.encoded[:0], s.codes)
	s.body = append(append(s.body, byte(width)), s.encoded...)
	c.codedPages++
	return meta.RLEDictionary, err
}

func packBools(bools []byte) []byte {
	for i, b := range bools {
		bools[i] = 0
		bools[i/8] |= b << (i % 8)
	}
	return bools[:(len(bools)+7)/8]
}

// appendPage appends the page whose body is in s.
func (c *chunkWriter) appendPage(dst []byte, s *pageScratch, header meta.PageHeader) (_ []byte, err error) {
	if s.encoded, err = pack(s.codec, s.encoded, s.body); err != nil {
		return nil, err
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(s.body)), int32(len(s.encoded))
	header.CRC = int32(crc32.ChecksumIEEE(s.encoded))
	head, err := thrift.Marshal(compact, &header)
	c.unpacked += int64(len(head) + len(s.body))
	return append(append(dst, head...), s.encoded...), err
}

// dictionaryPage returns the page that goes before the others, or nothing if none has codes.
func (c *chunkWriter) dictionaryPage(s *pageScratch) ([]byte, error) {
	if c.codedPages == 0 {
		return nil, nil
	}
	s.body = append(s.body[:0], c.dictionary.plain...)
	return c.appendPage(nil, s, meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(meta.DictionaryPageHeader{
		NumValues: int32(c.dictionary.count), Encoding: meta.Plain,
	})})
}

// metadata describes the chunk, which is written at offset, starting with its dictionary.
func (c *chunkWriter) metadata(offset int64, dictionarySize int, codec meta.CompressionCodec) meta.ColumnMetaData {
	m := meta.ColumnMetaData{
		Type: c.Type.V, Encoding: []meta.Encoding{meta.Plain, meta.RLE}, PathInSchema: c.path, Codec: codec,
		NumValues: c.levels, TotalUncompressedSize: c.unpacked, TotalCompressedSize: int64(dictionarySize + len(c.pages)),
		DataPageOffset: offset + int64(dictionarySize), Statistics: c.statistics(),
	}
	// Readers prune by a dictionary only if these counts show that every page uses it.
	if c.codedPages > 0 {
		m.DictionaryPageOffset, m.Encoding = offset, append(m.Encoding, meta.RLEDictionary)
		m.EncodingStats = []meta.PageEncodingStats{
			{PageType: meta.DictionaryPage, Encoding: meta.Plain, Count: 1},
			{PageType: meta.DataPage, Encoding: meta.RLEDictionary, Count: c.codedPages},
		}
	}
	if plain := int32(len(c.locations)) - c.codedPages; plain > 0 {
		m.EncodingStats = append(m.EncodingStats, meta.PageEncodingStats{PageType: meta.DataPage, Encoding: meta.Plain, Count: plain})
	}
	return m
}
