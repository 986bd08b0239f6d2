// Package runtimes holds the interpreters that run scripts, if `make runtimes` had built them when the
// binary was made. README.md says how they are put together.
package runtimes

import (
	"embed"
	"errors"
	"io"
	"os"
	"path/filepath"
)

//go:embed built
var built embed.FS

// ErrAbsent is the error of a binary that was made before the runtimes were.
var ErrAbsent = errors.New("this wasmr was built without Python and JavaScript: run 'make runtimes', then 'make build', or use a release archive")

// Runtime names an interpreter.
type Runtime string

// The runtimes.
const (
	Python     Runtime = "python"
	JavaScript Runtime = "js"
)

// Extract writes the runtime's module into dir. It returns the path, and the module's size and SHA-256.
func (r Runtime) Extract(dir string) (path string, size int64, hash string, err error) {
	name := string(r) + ".wasm"
	sum, err := built.ReadFile("built/" + name + ".sha256")
	if err != nil {
		return "", 0, "", ErrAbsent
	}
	module, err := built.Open("built/" + name)
	if err != nil {
		return "", 0, "", err
	}
	path = filepath.Join(dir, name)
	file, err := os.Create(path)
	if err != nil {
		return "", 0, "", err
	}
	size, err = io.Copy(file, module)
	return path, size, string(sum), errors.Join(err, file.Close())
}
