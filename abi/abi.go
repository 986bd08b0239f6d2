// Package abi is the contract between the host and a plugin, as docs/abi.md states it: the control
// messages, and a MessagePack scanner for the per-record path.
//
// Go plugins link this package, so it imports only small parts of the standard library.
package abi

// Module is the import module of this ABI version. Other versions share ModulePrefix.
const (
	ModulePrefix = "wasmr_v"
	Module       = ModulePrefix + "1"
)

// Limits that hold for every job.
const (
	MaxRecord  = 64 << 20 // bytes in one input record, or in one emitted key and value
	MaxMessage = 1 << 20  // bytes in one control message
	MaxDepth   = 32       // nesting of arrays and maps
)

// Each record of a reduce or combine batch starts with one of these marks.
const (
	SameKey  = 0 // a value follows
	NewKey   = 1 // a key and a value follow, in the same group
	NewGroup = 2 // a key and a value follow, and start a group
)

// The cursor counts the records or groups begun. These two values mean that none is current.
const (
	CursorSetup  = 0
	CursorFinish = 1<<64 - 1
)

// Value is one encoded MessagePack value, carried unchanged inside a control message.
type Value []byte

// MarshalMsgpack returns the value itself; an empty one is nil.
func (v Value) MarshalMsgpack() ([]byte, error) {
	if len(v) == 0 {
		return []byte{NilByte}, nil
	}
	return v, nil
}

// UnmarshalMsgpack keeps a copy of the encoded value.
func (v *Value) UnmarshalMsgpack(b []byte) error {
	*v = append(Value(nil), b...)
	return nil
}

// TooSmallError says that a buffer offered for a batch cannot hold the next record.
type TooSmallError struct{ Need int }

func (e *TooSmallError) Error() string { return "the buffer is too small for the next record" }
