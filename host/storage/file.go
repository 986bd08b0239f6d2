// Package storage reads and writes the places where lasting data lives: local disks and remote stores.
package storage

// File is a file as a listing saw it. A job fails if an input differs from this when it is read.
type File struct {
	Path    string // an absolute local path, or a URL
	Size    int64
	Version string // the modification time or ETag; if empty, the file is not checked
	Dir     bool
	Special bool // a pipe, a device, a dangling link or the like: it has no size
}

// Range is a span of bytes in a file.
type Range struct{ Offset, Length int64 }
