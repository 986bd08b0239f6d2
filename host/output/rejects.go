package output

import (
	"encoding/json"
	"unicode/utf8"

	"wasmr/host/format"
)

// RejectsDir holds the records that were set aside.
const RejectsDir = "_rejects"

// Reject is a record that was set aside, and why.
type Reject struct {
	File   string
	Offset int64
	Record []byte
	Reason string
}

// Reject adds a line of JSON to this attempt's file under RejectsDir.
func (p *Parts) Reject(r Reject) error {
	line := struct {
		File   string  `json:"file"`
		Offset int64   `json:"offset"`
		Reason string  `json:"reason"`
		Record *string `json:"record,omitempty"`
		Base64 []byte  `json:"record_base64,omitempty"`
	}{File: r.File, Offset: r.Offset, Reason: r.Reason, Base64: r.Record}
	if utf8.Valid(r.Record) {
		line.Record, line.Base64 = new(string(r.Record)), nil
	}
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	if p.waiting[RejectsDir] == nil {
		verbatim := func(dst, text []byte) ([]byte, int, error) { return append(dst, text...), 1, nil }
		p.waiting[RejectsDir] = &pendingFile{encoder: &format.Encoder{Encode: verbatim}}
	}
	_, err = p.buffer.write(p.waiting[RejectsDir], append(text, '\n'))
	return err
}
