// Package program is the user's code, whatever it is written in. A Bundle is what travels to workers,
// nodes and replays; loading it gives a Program.
//
// A WebAssembly plugin is the only kind that the engine knows. The command line registers the others.
package program

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"wasmr/host/sandbox"
	"wasmr/internal/storage"
)

// Kind names the loader of a bundle.
type Kind string

// Plugin is a WebAssembly module that speaks the ABI by itself.
const Plugin Kind = ""

// Bundle is all that it takes to run a program. Any part that its kind has no use for is zero.
type Bundle struct {
	Kind     Kind
	Module   Part   // a WebAssembly module
	Files    Part   // an archive of read-only files, such as a script's source
	Settings []byte // in the kind's own encoding
	Traits   Traits
	Profiled bool // its guests sample their stacks
}

// Part is a file of a bundle.
type Part struct {
	File storage.File
	Hash string // SHA-256 of its bytes, in hex
}

// Traits says where a kind of program needs other treatment than a plugin.
type Traits struct {
	FilePerSplit   bool // a split holds one file, and a compressed file stays whole
	PlainPartNames bool // part-00000, with no -m- or -r-
	// SortedCombiner says that the program has a combiner which takes sorted runs and may emit any
	// keys. It runs after the map, in place of the ABI's combiner.
	SortedCombiner bool
	NoReplay       bool // a record cannot be run again by itself
	// Native says that it runs outside the sandbox. So it runs only on the submitter's machine, and
	// its output may depend on anything.
	Native bool
}

// Digest differs between bundles that may behave differently, and not with where their files lie.
func (b *Bundle) Digest() string {
	parts := fmt.Appendf(nil, "%q %s %s %x %+v %v", b.Kind, b.Module.Hash, b.Files.Hash, b.Settings, b.Traits, b.Profiled)
	return fmt.Sprintf("%x", sha256.Sum256(parts))
}

// Parts yields the files that the bundle has, for a caller that moves them.
func (b *Bundle) Parts(yield func(*storage.File) bool) {
	for _, part := range []*Part{&b.Module, &b.Files} {
		if part.File.Path != "" && !yield(&part.File) {
			return
		}
	}
}

// NewPart describes the local file at path, which holds content.
func NewPart(path string, content []byte) (Part, error) {
	absolute, err := filepath.Abs(path)
	file := storage.File{Path: absolute, Size: int64(len(content))}
	return Part{File: file, Hash: sandbox.Hash(content)}, err
}

// OpenPlugin returns the bundle of the plugin at path, or says why that is no plugin.
func OpenPlugin(path string) (Bundle, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Bundle{}, err
	case !info.Mode().IsRegular():
		return Bundle{}, fmt.Errorf("%s is not a wasmr plugin: it is not a file", path)
	case info.Size() > sandbox.MaxModuleBytes:
		return Bundle{}, fmt.Errorf("%s is not a wasmr plugin: it is over the fixed limit of %d MiB", path, sandbox.MaxModuleBytes>>20)
	}
	bundle := Bundle{Kind: Plugin}
	err = withContent(path, info.Size(), func(module []byte) (err error) {
		if err := sandbox.CheckPlugin(module); err != nil {
			return fmt.Errorf("%s is not a wasmr plugin that can run here: %w", path, err)
		}
		bundle.Module, err = NewPart(path, module)
		return err
	})
	return bundle, err
}
