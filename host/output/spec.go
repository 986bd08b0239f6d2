// Package output writes records as part files.
package output

import (
	"fmt"
	"strings"

	"wasmr/abi"
)

// Spec says how a job's records become files.
type Spec struct {
	Main    abi.Output // with the user's --format applied
	Named   []abi.Output
	Codec   string
	Durable bool // send each file to the disk early, because it will be committed where it is written
}

// File is a file that an attempt wrote.
type File struct {
	Name   string // slash-separated, relative to the attempt's directory and so to the output
	Size   int64
	Header int64 // leading bytes to leave out when the file is joined to the part before it
}

// Check reports a format or codec that cannot be written, before any work is done.
func (s Spec) Check() error {
	for _, out := range append([]abi.Output{s.Main}, s.Named...) {
		if _, err := newFormat(out, s.Codec); err != nil {
			return err
		}
	}
	return nil
}

// describe returns the entry that describes the records under an emit_to path.
func (s Spec) describe(path string) abi.Output {
	first, _, _ := strings.Cut(path, "/")
	for _, out := range s.Named {
		if out.Name == first && path != "" {
			return out
		}
	}
	return s.Main
}

// RecordError says that the plugin emitted something that the output cannot take. Another attempt
// would fail in the same way.
type RecordError struct {
	Reason string
	Record string // as text, shortened and unescaped; empty if no one record is at fault
}

func (e *RecordError) Error() string {
	if e.Record == "" {
		return e.Reason
	}
	return fmt.Sprintf("cannot write the record %q: %s", e.Record, e.Reason)
}

func malformed() error {
	return &RecordError{Reason: "the plugin emitted " + abi.ErrMalformed.Error()}
}

// maxShown bounds a key, a value or a path in a message.
const maxShown = 100

func refuse(key, value []byte, reason error) error {
	text := Shorten(AppendText(nil, key), maxShown)
	if value[0] != abi.NilByte {
		text += "\t" + Shorten(AppendText(nil, value), maxShown)
	}
	return &RecordError{Reason: reason.Error(), Record: text}
}

// Shorten cuts a text for a message.
func Shorten[T string | []byte](text T, limit int) string {
	if len(text) > limit {
		return string(text[:limit]) + "..."
	}
	return string(text)
}
