// Package output writes records as part files, and commits a job's files whole or not at all.
package output

import "wasmr/abi"

// Spec says how a job's records become files.
type Spec struct {
	Main    abi.Output // with the user's --format applied
	Named   []abi.Output
	Codec   string
	Durable bool // sync each file, because it will be committed where it is written
}

// File is a file that an attempt wrote.
type File struct {
	Name string // slash-separated, relative to the attempt's directory and so to the output
	Size int64
}
