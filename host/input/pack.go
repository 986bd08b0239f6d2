package input

import (
	"bytes"
	"fmt"

	"github.com/klauspost/compress/s2"
	"github.com/vmihailenco/msgpack/v5"
)

// Pack holds the pieces of a split until it is mapped. Those of many small files are kept compressed,
// in about a tenth of their memory. The zero value has none.
type Pack struct {
	head       []Piece // all of them, or just the first
	compressed []byte
	count      int
}

// worthPacking is the fewest pieces that are compressed.
const worthPacking = 16

// NewPack keeps no reference to a long slice of pieces.
func NewPack(pieces []Piece) Pack {
	if len(pieces) < worthPacking {
		return Pack{head: pieces, count: len(pieces)}
	}
	const usualSize = 192 // of an encoded piece
	encoded := bytes.NewBuffer(make([]byte, 0, usualSize*len(pieces)))
	encoder := msgpack.NewEncoder(encoded)
	encoder.UseArrayEncodedStructs(true)
	_ = encoder.Encode(pieces)                    // they hold only numbers and strings
	compressed := s2.Encode(nil, encoded.Bytes()) //nolint:staticcheck // s2 is already linked, for snappy and for spills
	return Pack{head: []Piece{pieces[0]}, compressed: bytes.Clone(compressed), count: len(pieces)}
}

// Len returns how many pieces there are.
func (p Pack) Len() int { return p.count }

// Hosts returns the machines that hold the first piece.
func (p Pack) Hosts() []string {
	if p.count == 0 {
		return nil
	}
	return p.head[0].Hosts
}

// Pieces returns the pieces, which the caller must not change.
func (p Pack) Pieces() []Piece {
	if p.compressed == nil {
		return p.head
	}
	pieces := make([]Piece, 0, p.count)
	encoded, err := s2.Decode(nil, p.compressed)
	if err == nil {
		err = msgpack.Unmarshal(encoded, &pieces)
	}
	if err != nil {
		panic(fmt.Sprintf("input: a pack that this process made is damaged: %v", err))
	}
	return pieces
}
