package fold

// Cell is the state of one fold, or half that of a mean. The zero Cell has seen no value. It holds no
// pointers, so cells may lie outside the Go heap. What a and b mean depends on kind:
//
//	integer  a is an int64
//	float    a is a float64; for a sum, b is another, and the sum is exactly theirs
//	short    a and b hold the bytes of a MessagePack value, and size says how many
//	long     a is the offset of such a value in Folder.values, b its room there, and size its size
//
// A state that does not fit is an object on the heap, and object is 1 plus its index in Folder.objects.
// For a sum, the object holds what must be added to a and b.
type Cell struct {
	a, b   uint64
	object uint32
	size   uint32 // and, in its top bits, the kind
}

// CellSize is the size of a Cell in bytes.
const CellSize = 24

type kind uint32

const (
	empty kind = iota
	integer
	float
	short
	long

	kindShift = 29
)

func (c *Cell) kind() kind               { return kind(c.size >> kindShift) }
func (c *Cell) valueSize() int           { return int(c.size & (1<<kindShift - 1)) }
func (c *Cell) setKind(k kind, size int) { c.size = uint32(k)<<kindShift | uint32(size) }
