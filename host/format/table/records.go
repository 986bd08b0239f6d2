package table

import (
	"fmt"

	"wasmr/abi"
)

// Encode is the type of format.Encoder's Encode.
type Encode = func(dst, records []byte) ([]byte, int, error)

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

// EachRecord makes an Encode of a function that is given each well-formed key and value.
func EachRecord(appendOne func(dst, key, value []byte) ([]byte, error)) Encode {
	return func(dst, records []byte) (_ []byte, n int, err error) {
		for i := 0; i < len(records); n++ {
			middle := abi.Skip(records, i)
			end := abi.Skip(records, middle)
			if end == abi.Invalid {
				return nil, 0, &RecordError{Reason: "the plugin emitted " + abi.ErrMalformed.Error()}
			}
			key, value := records[i:middle], records[middle:end]
			dst, err = appendOne(dst, key, value)
			if err != nil {
				return nil, 0, refuse(key, value, err)
			}
			i = end
		}
		return dst, n, nil
	}
}

// RefuseFirst blames the first of records for reason, unless it is malformed.
func RefuseFirst(records []byte, reason error) error {
	_, _, err := EachRecord(func(_, _, _ []byte) ([]byte, error) { return nil, reason })(nil, records)
	return err
}

// MaxShown bounds a key, a value or a path in a message.
const MaxShown = 100

func refuse(key, value []byte, reason error) error {
	text := Shorten(AppendText(nil, key), MaxShown)
	if value[0] != abi.NilByte {
		text += "\t" + Shorten(AppendText(nil, value), MaxShown)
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
