package output

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"wasmr/abi"
	"wasmr/internal/codec"
)

// A format writes in two steps, so that records are refused as they are emitted even when their
// file is written much later.
type format struct {
	// encode checks an ABI batch, appends its encoded form, and counts its records.
	encode encoder
	// wrap, if there is one, turns runs of whole encoded records into the bytes of a file.
	wrap   func(io.Writer) (io.WriteCloser, error)
	header []byte
	suffix string
}

type encoder func(dst, records []byte) ([]byte, int, error)

const noCodec = "none"

// Formats lists the formats that can be written.
var Formats = []string{abi.FormatText, abi.FormatCSV, abi.FormatJSONL, abi.FormatMsgpack, abi.FormatSequenceFile, abi.FormatParquet}

func newFormat(out abi.Output, compression string) (*format, error) {
	var f format
	switch out.Format {
	case "", abi.FormatText:
		f.encode = encodeText
	case abi.FormatCSV:
		table := newTable(out, true)
		f.encode, f.header = table.eachRow(table.appendCSV), table.csvHeader()
	case abi.FormatJSONL:
		table := newTable(out, false)
		f.encode = table.eachRow(table.appendJSONLine)
	case abi.FormatMsgpack:
		f.encode = eachRecord(appendPair)
	case abi.FormatSequenceFile:
		return sequenceFormat(out, compression)
	case abi.FormatParquet:
		return parquetFormat(out, compression)
	default:
		return nil, fmt.Errorf("unknown output format %q: use one of %s (the flag for input is --input-format)", out.Format, strings.Join(Formats, ", "))
	}
	if compression != "" && compression != noCodec {
		if err := codec.Check(compression); err != nil {
			return nil, err
		}
		f.suffix = codec.Suffix(compression)
		f.wrap = func(w io.Writer) (io.WriteCloser, error) { return codec.NewWriter(compression, w) }
	}
	return &f, nil
}

// eachRecord makes an encoder of a function that is given each well-formed key and value.
func eachRecord(appendOne func(dst, key, value []byte) ([]byte, error)) encoder {
	return func(dst, records []byte) (_ []byte, n int, err error) {
		for i := 0; i < len(records); n++ {
			middle := abi.Skip(records, i)
			end := abi.Skip(records, middle)
			if end == abi.Invalid {
				return nil, 0, malformed()
			}
			key, value := records[i:middle], records[middle:end]
			if dst, err = appendOne(dst, key, value); err != nil {
				return nil, 0, refuse(key, value, err)
			}
			i = end
		}
		return dst, n, nil
	}
}

// refuseFirst blames the first of records for reason, unless it is malformed.
func refuseFirst(records []byte, reason error) error {
	_, _, err := eachRecord(func(_, _, _ []byte) ([]byte, error) { return nil, reason })(nil, records)
	return err
}

var errTooDeep = errors.New("it is nested too deep to be read back")

func appendPair(dst, key, value []byte) ([]byte, error) {
	start := len(dst)
	dst = append(append(append(dst, abi.PairByte), key...), value...)
	// Each level of nesting takes a byte, so a short pair cannot be too deep.
	if len(dst)-start > abi.MaxDepth && abi.Check(dst[start:]) != nil {
		return nil, errTooDeep
	}
	return dst, nil
}

// Printer writes records to a stream, as they would stand in an uncompressed part file.
type Printer struct {
	w      io.Writer
	format *format
	buf    []byte
}

// NewPrinter returns a Printer for text, CSV, JSON Lines or MessagePack, and writes any header.
func NewPrinter(w io.Writer, out abi.Output) (*Printer, error) {
	if err := CheckStreams(out); err != nil {
		return nil, err
	}
	f, err := newFormat(out, "")
	if err == nil && f.header != nil {
		_, err = w.Write(f.header)
	}
	return &Printer{w: w, format: f}, err
}

// Write prints an ABI batch of `key value` records in one write, and counts them.
func (p *Printer) Write(records []byte) (n int, err error) {
	if p.buf, n, err = p.format.encode(p.buf[:0], records); err != nil {
		return 0, err
	}
	_, err = p.w.Write(p.buf)
	return n, err
}

// CheckStreams refuses the formats whose parts cannot be joined end to end.
func CheckStreams(out abi.Output) error {
	if out.Format == abi.FormatSequenceFile || out.Format == abi.FormatParquet {
		return fmt.Errorf("%s cannot go to stdout: give a directory with -o, or another --format", out.Format)
	}
	return nil
}
