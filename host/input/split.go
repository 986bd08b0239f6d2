// Package input lists files, copies pipes, and cuts files into splits. Its Reader opens the pieces of
// a split, and has the formats under host/format read them.
package input

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

// Split is the input of one instance of a mapper.
type Split struct {
	Pieces []Piece
	// ID is the same for two splits of an input only if they have the same records, from files of the
	// same names. It is empty if that cannot be told, as for a pipe.
	ID string `msgpack:",omitempty" json:",omitempty"`
}

// Piece is a run of whole records. Planning finds the exact cuts, so a piece can be read, or copied
// to another machine, without the rest of its file.
type Piece struct {
	Name   string       // the file as messages and plugins see it
	Base   int64        // the offset that they see for the piece's first byte; a range's first integer
	File   storage.File // where the bytes are now: the input, a spool or a copy; no Version, no check
	Offset int64        // in File
	Length int64        // bytes in File; a range's count of integers
	Codec  string       // if the bytes are a compressed stream
	Format string       // the input's, unless wasmr wrote the file in another
	Layout []byte       // what else the format learnt while cutting; nil for a whole file
	Hosts  []string     // machines that hold the bytes, if the store says
	// Needs, if set, lists the only parts that are read, as offsets from Offset. A copy may leave holes elsewhere.
	Needs []storage.Range

	Context *Context `msgpack:",omitempty" json:",omitempty"`
	Inner   *Inner   `msgpack:",omitempty" json:",omitempty"`
}

// Context is what is known of a file before it is opened. The files of a directory share one.
type Context struct {
	Encoding  string                  `msgpack:",omitempty" json:",omitempty"`
	Dialect   format.Dialect          `msgpack:",omitempty" json:",omitzero"`
	Partition []format.PartitionValue `msgpack:",omitempty" json:",omitempty"`
}

// Inner places a piece inside a file that is compressed or in another charset. The piece's stored
// bytes start at From, and its records are the Size bytes of unpacked, decoded text from Base on.
type Inner struct {
	From    codec.Restart
	Charset string `msgpack:",omitempty" json:",omitempty"`
	Size    int64
}

// Size is the number of stored bytes that the split reads.
func (s Split) Size() (size int64) {
	for _, p := range s.Pieces {
		size += p.Length
	}
	return size
}

// Weight is roughly how many bytes the split has once it is unpacked.
func (s Split) Weight() (weight int64) {
	for _, p := range s.Pieces {
		weight += p.weight()
	}
	return weight
}

// withPart returns the piece of a file that its format has cut.
func (p *Piece) withPart(part format.Piece) Piece {
	cut := *p
	cut.Base, cut.Offset, cut.Length, cut.Layout, cut.Needs = part.Base, part.Offset, part.Length, part.Layout, part.Needs
	return cut
}

func (p *Piece) weight() int64 {
	switch {
	case p.Inner != nil:
		return p.Inner.Size
	case p.Format == abi.FormatRange:
		return min(p.Length, maxWeight/integerSize) * integerSize
	case p.Codec != "" || isCompressedInside(p.Format):
		return p.Length * format.Expansion
	}
	return p.Length
}

// identity makes a split's ID from the files as they were listed, wherever their bytes lie now.
type identity struct {
	sum     hash.Hash
	unknown bool

	context *Context // the last one, and its encoding
	encoded []byte
}

// add takes a piece with size bytes of a listed file's data, or -1 for all of it.
func (id *identity) add(listed storage.File, p *Piece, size int64) {
	if id.sum == nil {
		id.sum = sha256.New()
	}
	if p.Context != id.context {
		id.context = p.Context
		id.encoded, _ = json.Marshal(p.Context) // it holds only numbers and strings
	}
	id.unknown = id.unknown || p.Format != abi.FormatRange && (listed.Version == "" || isSpool(listed))
	_, _ = fmt.Fprintf(id.sum, "%q %q %d %s %d %d %d ", p.Name, listed.Version, listed.Size, p.Format, p.Base, size, len(p.Layout))
	_, _ = id.sum.Write(p.Layout) // a hash never fails
	if p.Context != nil {
		_, _ = id.sum.Write(id.encoded)
	}
}

// take returns the ID of the pieces so far, and starts again.
func (id *identity) take() string {
	sum, unknown := id.sum.Sum(nil), id.unknown
	id.sum.Reset()
	id.unknown = false
	if unknown {
		return ""
	}
	return hex.EncodeToString(sum[:16])
}
