package shuffle

import (
	"hash/crc32"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/segment"
	"wasmr/host/shuffle/sorting"
)

// The loops here take flat records: those whose key is a string, an integer or a tuple of such, ascending,
// and whose sizes fit a byte each. Each stops at any other, which its caller, the portable twin, takes.

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// The assembly sees only this package's constants.
//
//nolint:unused // it uses them
const (
	tagString, tagTuple, tagZero = order.TagString, order.TagTuple, order.TagZero
	sameKey, newKey, newGroup    = abi.SameKey, abi.NewKey, abi.NewGroup
	wideSizes                    = segment.WideSizes
)

// stageRun is the arguments and results of stageAVX2.
type stageRun struct {
	in, inLimit *byte // no value is read that starts past the limit
	staged      *staged
	data        *byte
	size, count int // of what is staged
	group       int // fields
}

// valueSizes has the size of each value whose first byte gives it, and otherwise 0.
//
//nolint:unused // the assembly uses it
var valueSizes = func() (sizes [256]byte) {
	for first := range sizes {
		value := append([]byte{byte(first)}, make([]byte, 40)...)
		if h, _ := abi.ReadHead(value, 0); h.Kind < abi.KindString || first>>5 == 5 {
			sizes[first] = byte(max(abi.Skip(value, 0), 0))
		}
	}
	return sizes
}()

// readFlat goes on from n records in data, and from batch[i]. It returns how far it got in each.
func (s *staged) readFlat(o *order.Order, data []byte, n int, batch []byte, i int) ([]byte, int, int) {
	const reach = 2 + 255 + 32 // a string, and a vector
	if !hasAVX2 || o.ByValue || slices.Contains(o.Descending, true) || i+reach >= len(batch) {
		return data, n, i
	}
	run := stageRun{in: &batch[i], inLimit: &batch[len(batch)-reach], staged: s, data: unsafe.SliceData(data), size: len(data), count: n, group: o.Group}
	read := stageAVX2(&run)
	return data[:run.size], run.count, i + read
}

//go:noescape
func stageAVX2(run *stageRun) (read int)

// hashAll gives records their partitions by hash, if the processor has a quick way.
func (s *staged) hashAll(places []sorting.Place, partitions int) (done bool) {
	if cpu.X86.HasSSE42 {
		hashSSE42(&s.data[0], &s.groups[0], places, partitions)
	}
	return cpu.X86.HasSSE42
}

// zeroStates is the state of a CRC-32C after each count of zeros.
//
//nolint:unused // the assembly uses it
var zeroStates = func() (states [8]uint32) {
	for n := range states {
		states[n] = ^crc32.Checksum(make([]byte, n), crc32.MakeTable(crc32.Castagnoli))
	}
	return states
}()

// hashSSE42 is order.Partition for each of at least one group.
//
//go:noescape
func hashSSE42(data *byte, groups *span, places []sorting.Place, partitions int)

// groupsRun is the arguments and results of groupsAVX2.
type groupsRun struct {
	data          *byte
	offsets       []uint32
	out, outLimit *byte // no record starts past the limit
	last          *byte
	lastSize      int
	fields        int // that make a group
	marks         int // 1 or 0

	group   int // as in Groups
	inGroup int // records so far
	floor   int // it leaves the record that ends a group of more than this
	groups  int
	written int
}

// appendFlat appends records from the start of g.offsets to out, which is not empty, and counts them.
// last is the key before them, and it returns the one that is last then.
func (g *Groups) appendFlat(out, last []byte) (_, _ []byte, records, groups int) {
	const reach = (keyGrowth + 2) * segment.WideSizes // so that a record that it gives up on will fit
	if !hasAVX2 || cap(out)-len(out) <= reach {
		return out, last, 0, 0
	}
	room := out[len(out):cap(out)]
	run := groupsRun{
		data: &g.data[0], offsets: g.offsets, out: &room[0], outLimit: &room[len(room)-reach],
		last: &last[0], lastSize: len(last), fields: g.order.Group,
		group: g.group, inGroup: int(g.records - g.largest.start), floor: int(g.largest.floor),
	}
	if g.marks {
		run.marks = 1
	}
	records = groupsAVX2(&run)
	if records == 0 {
		return out, last, 0, 0
	}
	g.group, g.records = run.group, g.records+int64(records)
	g.largest.start = g.records - int64(run.inGroup)
	key, end, _ := segment.RecordAt(g.data, int(g.offsets[records-1]))
	return out[:len(out)+run.written], g.data[key:end], records, run.groups
}

//go:noescape
func groupsAVX2(run *groupsRun) (records int)
