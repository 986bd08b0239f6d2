// Package hostcall is a plugin's side of the ABI's imports. In a native build they go to a Host.
package hostcall

import "wasmr/abi"

// Cursor counts the records or groups begun. The host reads it from memory.
var Cursor uint64

// Instance holds the SDK's state, so that a native host can discard it between tasks.
var Instance any

// Host stands in for the ABI's imports when a plugin runs natively, under test.
type Host interface {
	Task() abi.Task
	Next(buf []byte) int
	Emit(batch []byte)
	EmitTo(path string, batch []byte)
	Report(*abi.Report)
	Read(side int, offset int64, buf []byte) int
	Position() (file string, offset int64)
}

// Attached is the host of a native build.
var Attached Host

// Attach makes h the host of a fresh instance. Calling detach returns to the instance that was waiting, if any.
func Attach(h Host) (detach func()) {
	host, cursor, instance := Attached, Cursor, Instance
	Attached, Cursor, Instance = h, abi.CursorSetup, nil
	return func() { Attached, Cursor, Instance = host, cursor, instance }
}
