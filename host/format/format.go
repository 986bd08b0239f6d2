// Package format is what all file formats have in common: the registry that finds them by name, the
// buffer that readers fill for a guest, and the batch of column vectors.
//
// Each format is a package below this one, with its reader beside its writer. It registers them when
// it is imported, which host/input and host/output do.
package format

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"wasmr/abi"
)

// Reader is how the files of one format are described, cut and read.
// It has either Rows or Batches, whichever is nearer to how the format stores its records.
type Reader struct {
	// Check, if there is one, refuses settings and columns that the format cannot honour.
	Check func(in abi.Input) error
	// Schema returns the columns of a whole file. Formats without columns have none.
	Schema func(in abi.Input, src *Source) ([]abi.Field, error)
	// Cut yields, in order, the pieces of a whole file, each of about size bytes once it is unpacked.
	// Without it, files stay whole.
	Cut func(in abi.Input, src *Source, size int64, yield func(Piece) error) error

	// Rows reads in.Columns as MessagePack rows. It ignores in.Where, which Open applies.
	Rows func(in abi.Input, src *Source) (Decoder, error)
	// Batches reads in.Columns as vectors. It may skip rows that fail in.Where, which Open applies.
	Batches func(in abi.Input, src *Source) (BatchReader, error)

	// Packed says that files name their own codec, so that a codec's suffix only repeats it.
	Packed bool
}

// Writer is how the files of one format are written.
type Writer struct {
	// New returns an Encoder for one goroutine.
	New func(out abi.Output, o WriteOptions) (*Encoder, error)
	// Streams says that files can be joined end to end, as they are on stdout.
	Streams bool
	// Described says that a directory of the format's files gets a schema file.
	Described bool
}

// WriteOptions are the user's choices for a format that is written.
type WriteOptions struct {
	Codec    string // empty is the format's default
	RawCells bool   // CSV: do not guard text that a spreadsheet could run
	Display  bool   // for people: print what a job's output would refuse
}

// An Encoder writes in two steps, so that records are refused as they are emitted even when their
// file is written much later.
type Encoder struct {
	// Encode checks a batch of `key value` records, appends its encoded form, and counts its records.
	Encode func(dst, records []byte) ([]byte, int, error)
	// Wrap, if there is one, turns runs of whole encoded records into the bytes of one file.
	Wrap   func(file io.Writer) (io.WriteCloser, error)
	Header []byte // starts each file
	Suffix string // ends each file's name
	// Guarded counts the cells that Encode has guarded against spreadsheets so far.
	Guarded int64
}

// NoCodec asks for no compression from a format that compresses by default.
const NoCodec = "none"

// The registry. It changes only while packages are initialized.
var (
	readers = map[string]*Reader{}
	writers = map[string]*Writer{}
)

// RegisterReader makes a format readable. Call it from an init function.
func RegisterReader(name string, r Reader) { readers[name] = &r }

// RegisterWriter makes a format writable. Call it from an init function.
func RegisterWriter(name string, w Writer) { writers[name] = &w }

// Readable returns the names of the formats that can be read, in order.
func Readable() []string { return slices.Sorted(maps.Keys(readers)) }

// Writable returns the names of the formats that can be written, in order.
func Writable() []string { return slices.Sorted(maps.Keys(writers)) }

// FindReader returns the reader of a format, or an error that lists the formats.
func FindReader(name string) (*Reader, error) {
	r := readers[name]
	if r == nil {
		return nil, fmt.Errorf("unknown input format %q: use one of %s", name, strings.Join(Readable(), ", "))
	}
	return r, nil
}

// FindWriter returns the writer of a format, or an error that lists the formats.
func FindWriter(name string) (*Writer, error) {
	w := writers[name]
	if w == nil {
		return nil, fmt.Errorf("unknown output format %q: use one of %s", name, strings.Join(Writable(), ", "))
	}
	return w, nil
}
