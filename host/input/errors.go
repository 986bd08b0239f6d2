package input

import (
	"errors"
	"io/fs"
	"strings"

	"wasmr/host/format"
	"wasmr/internal/storage"
)

// BadRecordError is a record that its format refuses. Reading can go on after it.
type BadRecordError = format.BadRecordError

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

// transientError marks trouble with a disk or a network, as it travels up through decoders.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// storageError marks an error from a store as transient, unless trying again cannot help.
func storageError(err error) error {
	if err == nil || errors.Is(err, storage.ErrChanged) || errors.Is(err, fs.ErrPermission) {
		return err
	}
	return transientError{err}
}

// blame makes a FileError of any error that is the fault of the file's content.
func blame(name string, err error) error {
	if _, transient := errors.AsType[transientError](err); transient || err == nil {
		return err
	}
	return &FileError{name, err}
}
