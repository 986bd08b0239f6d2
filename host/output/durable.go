package output

import (
	"io"
	"os"
)

// NewDurableWriter writes a file that will be synced, as a task writes a part. A large one goes around
// the page cache, through queue, which must start on a page and have room for two huge ones.
func NewDurableWriter(file *os.File, queue []byte) io.WriteCloser {
	return &diskWriter{file: file, durable: true, queue: queue}
}
