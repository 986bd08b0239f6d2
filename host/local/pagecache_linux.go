package local

import (
	"os"

	"golang.org/x/sys/unix"

	"wasmr/host/input"
)

// evict is advice, so it ignores errors.
func evict(pieces []input.Piece) {
	for _, piece := range pieces {
		if file, err := os.Open(piece.File.Path); err == nil {
			_ = unix.Fadvise(int(file.Fd()), piece.Offset, piece.Length, unix.FADV_DONTNEED)
			_ = file.Close()
		}
	}
}
