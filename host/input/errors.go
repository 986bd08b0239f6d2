package input

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"wasmr/abi"
)

// BadRecordError is a record that its format refuses. Reading can go on after it.
type BadRecordError struct {
	Name   string
	Offset int64
	Text   []byte // the record, or the start of one that is over the limit
	Reason string
}

func (e *BadRecordError) Error() string {
	return fmt.Sprintf("%s at offset %d: %s", e.Name, e.Offset, e.Reason)
}

// FileError is a file that cannot be read as asked, however often it is tried.
type FileError struct {
	Name string
	Err  error
}

func (e *FileError) Error() string {
	if strings.HasPrefix(e.Err.Error(), e.Name+" ") {
		return e.Err.Error()
	}
	return e.Name + ": " + e.Err.Error()
}

func (e *FileError) Unwrap() error { return e.Err }

// passingError marks trouble with a disk or a network, as it travels up through decoders.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

// blame makes a FileError of any error that is the fault of the file's content.
func blame(name string, err error) error {
	if _, passing := errors.AsType[passingError](err); passing || err == nil {
		return err
	}
	return &FileError{name, err}
}

var errTooLong = fmt.Errorf("the record is longer than the limit of %d MiB", abi.MaxRecord>>20)

// shortText is how much of an overlong record an error keeps.
const shortText = 1 << 10

// show quotes a user's text for a message.
func show(text []byte) string {
	if len(text) > 60 {
		return fmt.Sprintf("%q...", text[:60])
	}
	return fmt.Sprintf("%q", text)
}

func badRecord(offset int64, text []byte, reason error) error {
	if len(text) > abi.MaxRecord {
		text = text[:shortText]
	}
	return &BadRecordError{Offset: offset, Text: bytes.Clone(text), Reason: reason.Error()}
}
