//go:build !linux

package job

import "wasmr/host/input"

func evict([]input.Piece) {}
