// Package build identifies the source that this binary was made from.
package build

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"sync"
)

// source is set by the Makefile, from scripts/source-id.sh, to the revision and a hash of its uncommitted changes.
var source string

// ID differs between builds of different source. Caches are keyed by it, and the members of a
// cluster must share it.
//
// A plain `go build` is not told its source, so the start of the binary stands in: the linker puts
// a hash of all its inputs there.
var ID = sync.OnceValue(func() string {
	if source != "" {
		return source
	}
	head, err := executableHead()
	if err != nil {
		return rand.Text() // which matches no other build
	}
	return fmt.Sprintf("binary-%.6x", sha256.Sum256(head))
})

func executableHead() ([]byte, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it is only read
	return io.ReadAll(io.LimitReader(file, 32<<10))
}
