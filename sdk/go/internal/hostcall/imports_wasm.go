package hostcall

import (
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/message"
)

//go:wasmimport wasmr_v1 task
func task(ptr unsafe.Pointer, size int32) int32

//go:wasmimport wasmr_v1 cursor
func cursor(ptr unsafe.Pointer)

//go:wasmimport wasmr_v1 next
func next(ptr unsafe.Pointer, size int32) int32

//go:wasmimport wasmr_v1 emit
func emit(ptr unsafe.Pointer, size int32)

//go:wasmimport wasmr_v1 emit_to
func emitTo(path string, ptr unsafe.Pointer, size int32)

//go:wasmimport wasmr_v1 may_match
func mayMatch(keys unsafe.Pointer, count int32, kept unsafe.Pointer) int32

//go:wasmimport wasmr_v1 report
func report(ptr unsafe.Pointer, size int32)

//go:wasmimport wasmr_v1 read
func read(side int32, offset int64, ptr unsafe.Pointer, size int32) int32

//go:wasmimport wasmr_v1 position
func position(ptr unsafe.Pointer, size int32) int32

func span(b []byte) (unsafe.Pointer, int32) {
	return unsafe.Pointer(unsafe.SliceData(b)), int32(len(b))
}

// fetch calls an import that writes its answer only if it fits, and grows buf until it does.
func fetch(call func(unsafe.Pointer, int32) int32, buf *[]byte) []byte {
	for {
		n := int(call(span(*buf)))
		if n <= len(*buf) {
			return (*buf)[:n]
		}
		*buf = make([]byte, n+16)
	}
}

// Task returns what the instance is to do.
func Task() abi.Task {
	buf := make([]byte, 512)
	return message.ReadTask(fetch(task, &buf))
}

// Start names the cursor.
func Start() { cursor(unsafe.Pointer(&Cursor)) }

// Next fills buf with a batch and returns its size: 0 at the end, or minus the size needed.
func Next(buf []byte) int { return int(next(span(buf))) }

// Emit passes on a batch.
func Emit(batch []byte) { emit(span(batch)) }

// EmitTo passes on a batch for a named output.
func EmitTo(path string, batch []byte) {
	ptr, size := span(batch)
	emitTo(path, ptr, size)
}

// MayMatch writes the indexes of the keys that a join may match, and counts them. It returns -1 if it will never
// rule one out.
func MayMatch(keys []int64, kept []uint32) int {
	return int(mayMatch(unsafe.Pointer(unsafe.SliceData(keys)), int32(len(keys)), unsafe.Pointer(unsafe.SliceData(kept[:len(keys)]))))
}

// Report sends a report.
func Report(r *abi.Report) { report(span(message.AppendReport(nil, r))) }

// Read copies bytes of a side file or broadcast.
func Read(side int, offset int64, buf []byte) int {
	ptr, size := span(buf)
	return int(read(int32(side), offset, ptr, size))
}

// Position is often asked for each record, so it allocates only when the file changes.
var (
	positionBuf []byte
	lastFile    string
)

// Position returns where the current record came from.
func Position() (file string, offset int64) {
	name, offset := message.ReadPosition(fetch(position, &positionBuf))
	if string(name) != lastFile {
		lastFile = string(name)
	}
	return lastFile, offset
}
