//go:build !linux

package local

import "wasmr/host/input"

func evict([]input.Piece) {}
