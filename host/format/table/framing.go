package table

import (
	"bytes"
	"errors"

	"wasmr/abi"
)

var (
	errLineBreak = errors.New("it holds a line break, which text output would turn into another record; --format csv, jsonl or msgpack can hold it")
	errTab       = errors.New("it holds a tab before its last field, which text output would turn into another field; --format csv, jsonl or msgpack can hold it")
)

// CheckLine refuses well-formed values whose strings would not stay in their fields of one line.
// It allows tabs in the last field, since they shift no other.
func CheckLine(values ...[]byte) error {
	tabbed := false
	for _, b := range values {
		for i := 0; i < len(b); {
			if tabbed {
				return errTab
			}
			h, body := abi.ReadHead(b, i)
			switch h.Kind {
			case abi.KindString:
				i = body + int(h.N)
				s := b[body:i]
				if bytes.IndexByte(s, '\n') >= 0 || bytes.IndexByte(s, '\r') >= 0 {
					return errLineBreak
				}
				tabbed = bytes.IndexByte(s, '\t') >= 0
			case abi.KindArray:
				i = body
			default:
				i = abi.Skip(b, i)
			}
		}
	}
	return nil
}
