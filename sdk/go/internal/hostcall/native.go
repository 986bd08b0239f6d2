//go:build !wasm

package hostcall

import "wasmr/abi"

func host() Host {
	if Attached == nil {
		panic("mr: there is no host. Build this plugin with `wasmr build`, or test it with package mrtest; " +
			"declare parameters, files and outputs inside main")
	}
	return Attached
}

// Task returns what the instance is to do.
func Task() abi.Task { return host().Task() }

// Start names the cursor.
func Start() {}

// Next fills buf with a batch and returns its size: 0 at the end, or minus the size needed.
func Next(buf []byte) int { return host().Next(buf) }

// Emit passes on a batch.
func Emit(batch []byte) { host().Emit(batch) }

// EmitTo passes on a batch for a named output.
func EmitTo(path string, batch []byte) { host().EmitTo(path, batch) }

// MayMatch rules no key out, which is always allowed.
func MayMatch([]int64, []uint32) int { return -1 }

// Report sends a report.
func Report(r *abi.Report) { host().Report(r) }

// Read copies bytes of a side file or broadcast.
func Read(side int, offset int64, buf []byte) int { return host().Read(side, offset, buf) }

// Position returns where the current record came from.
func Position() (file string, offset int64) { return host().Position() }
