// Package hostcall is a plugin's side of the ABI's imports. In a native build they go to a Host.
package hostcall

// Cursor counts the records or groups begun. The host reads it from memory.
var Cursor uint64

// Instance holds the SDK's state, so that a native host can discard it between tasks.
var Instance any
