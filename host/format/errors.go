package format

import (
	"bytes"
	"fmt"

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

// ErrTooLong is the reason to refuse a record of more than abi.MaxRecord bytes.
var ErrTooLong = fmt.Errorf("the record is longer than the limit of %d MiB", abi.MaxRecord>>20)

// BadRecord returns a *BadRecordError with a copy of text. The caller of Decode fills in the name.
func BadRecord(position int64, text []byte, reason error) error {
	const keptOfOverlong = 1 << 10
	if len(text) > abi.MaxRecord {
		text = text[:keptOfOverlong]
	}
	return &BadRecordError{Offset: position, Text: bytes.Clone(text), Reason: reason.Error()}
}
