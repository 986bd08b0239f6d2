// Package build identifies the source that this binary was made from.
package build

import (
	"fmt"
	"os"
	"sync"
)

// source is set by the Makefile, from scripts/source-id.sh, to the revision and a hash of its uncommitted changes.
var source string

// ID differs between builds of different source. Caches are keyed by it, and the members of a
// cluster must share it.
//
// A plain `go build` is not told its source, so the binary's size and time stand in.
var ID = sync.OnceValue(func() string {
	if source != "" {
		return source
	}
	path, err := os.Executable()
	if err != nil {
		return "unknown"
	}
	info, err := os.Stat(path)
	if err != nil {
		return "unknown"
	}
	return fmt.Sprintf("file-%d-%d", info.Size(), info.ModTime().Unix())
})
