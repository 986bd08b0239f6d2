package storage

import "strings"

// Place is the kind of place where a file lies.
type Place int

// The places. A file in one of the last two must be copied to a local one before it can be read.
const (
	Local   Place = iota // this machine's disks
	Remote               // a store, named by its URL
	OnNodes              // under a data root of a cluster's nodes
	InBlob               // sent by a cluster's client, and named by its hash
)

// How the paths in a cluster's places start.
const (
	NodeScheme = "node://"
	BlobScheme = "blob:"
)

// PlaceOf returns the kind of place that a path names.
func PlaceOf(path string) Place {
	switch {
	case strings.HasPrefix(path, NodeScheme):
		return OnNodes
	case strings.HasPrefix(path, BlobScheme):
		return InBlob
	case IsRemote(path):
		return Remote
	}
	return Local
}

// Place returns the kind of place where the file lies.
func (f File) Place() Place { return PlaceOf(f.Path) }
