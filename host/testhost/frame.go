package testhost

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
)

// Version is that of the protocol.
const Version = 1

const maxFrame = 1 << 30

// A frame is one message: its length in four bytes, little-endian, and then a MessagePack map.
func readFrame(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.LittleEndian, &size); err != nil {
		return nil, err
	}
	if size > maxFrame {
		return nil, fmt.Errorf("a message of %d bytes is over the fixed limit of 1 GiB", size)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(r, frame)
	return frame, err
}

func writeFrame(w io.Writer, frame []byte) error {
	_, err := w.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	return err
}

func receive(r io.Reader, message any) error {
	frame, err := readFrame(r)
	if err != nil {
		return err
	}
	if err := abi.Check(frame); err != nil {
		return err
	}
	return msgpack.Unmarshal(frame, message)
}

func send(w io.Writer, message any) error {
	frame, err := msgpack.Marshal(message)
	if err != nil {
		return err
	}
	return writeFrame(w, frame)
}

// request is the test's first message.
type request struct {
	Version  int               `msgpack:"version"`
	Files    []file            `msgpack:"files"`
	Params   map[string]string `msgpack:"params"`
	Reducers int               `msgpack:"reducers"`
	Splits   int64             `msgpack:"splits"` // of each input
}

// file is a file of an input, or a side file.
type file struct {
	Name    string `msgpack:"name"` // of the input or side file; empty for the only input
	Path    string `msgpack:"path"` // as the job sees it
	Content []byte `msgpack:"content"`
	// Type says that Content is records which are already parsed, and of this type.
	Type *abi.Field `msgpack:"type"`
}

// call is one of the ABI's imports, or "exit" when main has returned.
type call struct {
	Call   string `msgpack:"call"`
	Cursor uint64 `msgpack:"cursor"`
	Data   []byte `msgpack:"data"`   // emit, emit_to, report
	Path   string `msgpack:"path"`   // emit_to
	Side   int    `msgpack:"side"`   // read
	Offset int64  `msgpack:"offset"` // read
	Size   int    `msgpack:"size"`   // next, read: the guest's capacity
	Error  string `msgpack:"error"`  // exit: why main panicked
}

// What the host tells the test to do.
const (
	doRun    = "run"    // call main, as a fresh instance
	doReturn = "return" // return from the call
	doAbort  = "abort"  // unwind the current instance, and exit
	doEnd    = "end"    // the job is over
)

// reply is a message from the host.
type reply struct {
	Do   string `msgpack:"do"`
	Data []byte `msgpack:"data,omitempty"` // return: what the import wrote
	Need int    `msgpack:"need,omitempty"` // return from next: the capacity that the record needs

	Error    string      `msgpack:"error,omitempty"` // end: why the job failed
	Parts    []part      `msgpack:"parts,omitempty"`
	Counters []abi.Count `msgpack:"counters,omitempty"`
}

// part is one file of the job's output.
type part struct {
	Path    string   `msgpack:"path"`    // its directory; empty for the main output
	Records []byte   `msgpack:"records"` // a [key, value] for each record
	Lines   []string `msgpack:"lines"`   // each record as text output prints it, without the ending
}
