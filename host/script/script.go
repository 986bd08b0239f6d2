// Package script makes a program of a job in Python, JavaScript or TypeScript.
//
// Its bundle has the interpreter as the module, which is compiled once and cached, and the job's source
// as the files. So an edit compiles nothing, and a node needs no interpreter of its own.
package script

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"wasmr/abi"
	"wasmr/host/program"
	"wasmr/host/sandbox"
	"wasmr/internal/storage"
	"wasmr/runtimes"
)

// Kind is the kind of a script's bundle. Its settings are the interpreter's arguments, in JSON.
const Kind program.Kind = "script"

// maxSourceBytes limits a job's files, all together.
const maxSourceBytes = 256 << 20

// The names of the script that a directory's job starts from, in order of preference.
var mainNames = []string{"main.py", "main.ts", "main.js", "main.mts", "main.mjs"}

// IsScript reports whether a file of this name is a script.
func IsScript(name string) bool { return slices.Contains(mainNames, "main"+filepath.Ext(name)) }

// IsPython reports whether a file of this name is a Python script.
func IsPython(name string) bool { return filepath.Ext(name) == ".py" }

// Main returns the script that a directory's job starts from, or "".
func Main(dir string) string {
	for _, name := range mainNames {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// Source is a job's code, read into memory.
type Source struct {
	// Paths are the files that it was read from. They are known, as far as they can be, even after an error.
	Paths []string

	runtime   runtimes.Runtime
	arguments []string
	files     map[string][]byte
}

// Read reads the job that is a script, or a directory with a Main.
func Read(path string) (*Source, error) {
	s := &Source{Paths: []string{path}, files: map[string][]byte{}}
	info, err := os.Stat(path)
	if err != nil {
		return s, err
	}
	main := path
	if info.IsDir() {
		main = Main(path)
	}
	if IsPython(main) {
		return s, s.readPython(main, info.IsDir())
	}
	return s, s.readJavaScript(main)
}

// Expression is a one-liner: a job whose mapper is a Python expression.
type Expression struct {
	Text    string
	Fold    string // none, one, or several with commas between
	Records string // the input's format; lines, if empty
}

// Source returns the one-liner as a job.
func (e Expression) Source() *Source {
	return &Source{runtime: runtimes.Python, arguments: []string{"expression", e.Text, e.Fold, cmp.Or(e.Records, abi.FormatLines)}}
}

// Bundle writes the job's parts into dir, which must outlast the job.
func (s *Source) Bundle(dir string) (program.Bundle, error) {
	module, err := extract(s.runtime, dir)
	if err != nil {
		return program.Bundle{}, err
	}
	archive, err := sandbox.Archive(s.files)
	if err != nil {
		return program.Bundle{}, err
	}
	path := filepath.Join(dir, "source.zip")
	if err := os.WriteFile(path, archive, 0o600); err != nil {
		return program.Bundle{}, err
	}
	files, err := program.NewPart(path, archive)
	settings, _ := json.Marshal(s.arguments) // strings always encode
	return program.Bundle{Kind: Kind, Module: module, Files: files, Settings: settings}, err
}

// Python writes the Python interpreter into dir. It is also a WASI command that takes python3's arguments.
func Python(dir string) (program.Part, error) { return extract(runtimes.Python, dir) }

func extract(runtime runtimes.Runtime, dir string) (program.Part, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return program.Part{}, err
	}
	path, size, hash, err := runtime.Extract(dir)
	return program.Part{File: storage.File{Path: path, Size: size}, Hash: hash}, err
}

var errTooLarge = fmt.Errorf("the job's code is over the fixed limit of %d MiB: give it data as input or side files", maxSourceBytes>>20)
