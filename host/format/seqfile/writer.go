package seqfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"wasmr/abi"
	"wasmr/internal/codec"
)

// As in Hadoop.
const (
	syncInterval = 100 << 10
	blockSize    = 1_000_000
)

// Options say what a Writer writes.
type Options struct {
	// Key and Value choose the classes: Text, BytesWritable, LongWritable, DoubleWritable,
	// BooleanWritable or NullWritable. Types that have no class of their own become Text.
	// The first record settles a field whose type is any.
	Key, Value abi.Field
	Codec      string // "" for none
	EachRecord bool   // compress each value alone, and not blocks of records
}

// Writer writes a file. The same records always give the same bytes.
type Writer struct {
	dst     io.Writer
	opts    Options
	header  Header
	started bool // the header is written
	err     error

	item, text []byte
	block      [4][]byte
	count      int64
	out        bytes.Buffer // what follows the next sync mark
	packed     bytes.Buffer
}

// NewWriter starts a file. It buffers, and Close does not close dst.
func NewWriter(dst io.Writer, opts Options) (*Writer, error) {
	if opts.Codec != "" {
		if err := codec.Check(opts.Codec); err != nil {
			return nil, err
		}
	}
	return &Writer{dst: dst, opts: opts, header: Header{
		KeyClass: typeClasses[opts.Key.Type], ValueClass: typeClasses[opts.Value.Type],
		Codec: opts.Codec, Blocks: opts.Codec != "" && !opts.EachRecord,
	}}, nil
}

var typeClasses = map[abi.Type]string{
	abi.TypeString: classText, abi.TypeBytes: classBytes, abi.TypeInt: classLong, abi.TypeFloat: classDouble,
	abi.TypeBool: classBoolean, abi.TypeNil: classNull, abi.TypeTuple: classText, abi.TypeList: classText,
	abi.TypeUint: classLong, abi.TypeMap: classText, abi.TypeUUID: classText, abi.TypeJSON: classText,
	abi.TypeDecimal: classText, abi.TypeDate: classText, abi.TypeTimestamp: classText, abi.TypeTime: classText,
}

var kindClasses = [...]string{
	abi.KindNil: classNull, abi.KindBool: classBoolean, abi.KindInt: classLong, abi.KindUint: classLong,
	abi.KindFloat: classDouble, abi.KindString: classText, abi.KindArray: classText, abi.KindMap: classText, abi.KindExt: classText,
}

// serialize appends a MessagePack value as a Writable of the class, which it settles if need be.
func (w *Writer) serialize(dst, value []byte, f *abi.Field, class *string) (_ []byte, err error) {
	h, i := abi.ReadHead(value, 0)
	if i == abi.Invalid {
		return nil, abi.ErrMalformed
	}
	if *class == "" {
		*class = kindClasses[h.Kind]
	}
	switch {
	case h.Kind == abi.KindString && *class == classText:
		return append(appendVarint(dst, int64(h.N)), value[i:][:h.N]...), nil
	case h.Kind == abi.KindString && *class == classBytes:
		return append(binary.BigEndian.AppendUint32(dst, uint32(h.N)), value[i:][:h.N]...), nil
	case h.Kind == abi.KindInt && *class == classLong, h.Kind == abi.KindFloat && *class == classDouble:
		return binary.BigEndian.AppendUint64(dst, h.N), nil
	case h.Kind == abi.KindBool && *class == classBoolean:
		return append(dst, byte(h.N)), nil
	case h.Kind == abi.KindNil && *class == classNull:
		return dst, nil
	case h.Kind == abi.KindUint && *class == classLong:
		return nil, fmt.Errorf("a LongWritable cannot hold %d, which is over %d", h.N, math.MaxInt64)
	case *class == classText && isWrittenAsText(f, h.Kind):
		w.text, err = appendAsText(w.text[:0], f, value)
		return append(appendVarint(dst, int64(len(w.text))), w.text...), err
	}
	return nil, fmt.Errorf("a SequenceFile has one class of keys and one of values, and a %s cannot hold this %s", (*class)[len(hadoopIO):], h.Kind)
}

// Append writes a record, whose key and value are each one MessagePack value.
func (w *Writer) Append(key, value []byte) error {
	item, err := w.serialize(w.item[:0], key, &w.opts.Key, &w.header.KeyClass)
	if err != nil {
		return fmt.Errorf("key: %w", err)
	}
	keySize := len(item)
	item, err = w.serialize(item, value, &w.opts.Value, &w.header.ValueClass)
	if err != nil {
		return fmt.Errorf("value: %w", err)
	}
	w.item, key, value = item, item[:keySize], item[keySize:]
	w.count++
	if w.header.Blocks {
		b := &w.block
		b[keySizes], b[keys] = appendVarint(b[keySizes], int64(len(key))), append(b[keys], key...)
		b[valueSizes], b[values] = appendVarint(b[valueSizes], int64(len(value))), append(b[values], value...)
		if len(b[keys])+len(b[values]) >= blockSize || w.count >= blockSize {
			w.flush()
		}
		return w.err
	}
	if w.header.Codec != "" {
		value = w.pack(value)
	}
	sizes := binary.BigEndian.AppendUint32(w.out.AvailableBuffer(), uint32(len(key)+len(value)))
	w.out.Write(binary.BigEndian.AppendUint32(sizes, uint32(len(key))))
	w.out.Write(key)
	w.out.Write(value)
	if w.out.Len() >= syncInterval {
		w.flush()
	}
	return w.err
}

func (w *Writer) pack(data []byte) []byte {
	w.packed.Reset()
	dst, err := codec.NewWriter(w.header.Codec, &w.packed)
	if err == nil {
		_, err = dst.Write(data)
		err = errors.Join(err, dst.Close())
	}
	if w.err == nil {
		w.err = err
	}
	return w.packed.Bytes()
}

// flush writes what is buffered, after a sync mark or the header.
func (w *Writer) flush() {
	if w.header.Blocks && w.count > 0 {
		w.out.Write(appendVarint(nil, w.count))
		for i, data := range w.block {
			stored := w.pack(data)
			w.out.Write(appendVarint(nil, int64(len(stored))))
			w.out.Write(stored)
			w.block[i] = data[:0]
		}
	}
	var lead []byte
	if !w.started {
		// The mark comes from the data, so that it is repeatable and yet differs from that of a file stored inside.
		sum := sha256.Sum256(w.out.Bytes())
		copy(w.header.Sync[:], sum[:])
		lead = w.header.Bytes()
	}
	if w.count > 0 && (w.started || w.header.Blocks) {
		lead = append(lead, w.header.SyncMark()...)
	}
	for _, b := range [][]byte{lead, w.out.Bytes()} {
		if w.err == nil && len(b) > 0 {
			_, w.err = w.dst.Write(b)
		}
	}
	w.out.Reset()
	w.started, w.count = true, 0
}

// Close writes the rest of the file.
func (w *Writer) Close() error {
	for _, class := range []*string{&w.header.KeyClass, &w.header.ValueClass} {
		if *class == "" {
			*class = classText
		}
	}
	w.flush()
	return w.err
}
