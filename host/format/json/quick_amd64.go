package json

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"wasmr/abi"
	"wasmr/host/format/convert"
)

var hasVectoredLoop = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// lineRun is the state of readLineAVX2, the vectored twin of decoder.value.
//
// That loop follows the predicted keys and reads plain strings, short numbers, words, objects and
// arrays. For any other key or value it stops, has the decoder deal with just that one, and goes on.
// It reports no errors: it gives the line up, and encode then says what is wrong.
//
// It stores pointers with no write barrier, so it is given only nodes and keys that the root keeps alive.
type lineRun struct {
	line, dst  *byte
	size, room int // of the line, and of dst less what one step may write
	pos, n     int // in each

	stop      stop
	node      *node       // whose value is at pos
	predicted *prediction // of the key at pos
	key       *key        // that is at pos

	top    int // the offset in frames of the innermost array or object
	frames [abi.MaxDepth]frame
}

// A stop says why the loop returned, or where it is to go on.
type stop int

const (
	atValue       stop = iota // node's value is next
	afterValue                // it has been read
	atKey                     // an unlikely key is next
	atKnownKey                // it is key
	afterLongList             // the frame above top is a list whose head needs more than a byte
	atEnd
	givenUp
)

// frame is an array or object that is being read. The first one stands for the line.
//
//nolint:unused // the assembly uses its fields
type frame struct {
	node   *node
	isList bool
	start  uintptr // in dst, of a tuple's first field or a list's head
	count  int     // of a list's items

	next     *prediction // of the key after the value being read
	field    *quickField // that the value goes to
	seen     uint64      // a bit for each field that has a value
	disorder uint64      // not 0 if some field came after a later one
}

// The assembly sees only this package's variables.
var intPowers, floatPowers = convert.IntPowers, convert.FloatPowers //nolint:unused // the assembly uses them

func (r *lineReader) appendVectored(dst, line []byte) ([]byte, error) {
	const mostOfAStep = 3 * lookahead // besides a string's text
	run := &r.run
	r.line = line
	run.line, run.dst = unsafe.SliceData(line), unsafe.SliceData(dst)
	run.size, run.room = len(line), cap(dst)-len(line)-mostOfAStep
	run.pos, run.n, run.top, run.node, run.stop = 0, len(dst), 0, r.root, atValue
	for {
		readLineAVX2(run)
		out := dst[:run.n]
		switch run.stop {
		case atEnd:
			if run.pos == len(line) || run.pos < len(line) && r.skipSpace(run.pos) == len(line) {
				return out, nil
			}
			return nil, errNotQuick
		case atValue:
			out, run.pos = r.value(out, run.node, run.pos)
			run.stop = afterValue
		case atKey:
			run.key = r.unlikelyKey(run.frame(0).node, run.predicted, run.pos)
			if run.key == nil || !run.key.remembered {
				return r.appendAll(dst, r.root, line)
			}
			run.stop = atKnownKey
		case afterLongList:
			var head [5]byte
			list := run.frame(1)
			out = setHead(out, int(list.start-uintptr(unsafe.Pointer(run.dst))), abi.AppendArray(head[:0], list.count))
			run.stop = afterValue
		default:
			return r.appendAll(dst, r.root, line)
		}
		if run.pos == failed || cap(out) != cap(dst) {
			return nil, errNotQuick
		}
		run.n = len(out)
	}
}

// frame returns the innermost frame, or one above it.
func (run *lineRun) frame(above int) *frame {
	return &run.frames[run.top/int(unsafe.Sizeof(frame{}))+above]
}

//go:noescape
func readLineAVX2(run *lineRun)
