package output

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"

	"wasmr/abi"
)

// AppendText appends one MessagePack value as text output would print it, with nothing escaped.
// It is for messages and previews, so it takes any bytes.
func AppendText(dst, value []byte) []byte {
	if len(value) > 0 && value[0] == abi.NilByte {
		return append(dst, "nil"...)
	}
	text, _, _, err := appendFields(dst, value, 0)
	if err != nil {
		return append(dst, "<no text form>"...)
	}
	return text[:len(text)-1]
}

// encodeText copies strings without looking at them. It then counts the tabs and line ends in the
// whole batch, which is much faster, and looks at single records only if there are too many.
func encodeText(dst, records []byte) (_ []byte, lines int, err error) {
	start, tabs := len(dst), 0
	for i := 0; i < len(records); lines++ {
		var common commonLines
		common.format(dst[len(dst):cap(dst)], records[i:])
		dst, i = dst[:len(dst)+common.written], i+common.read
		lines, tabs = lines+common.lines, tabs+common.fields-common.lines
		if i == len(records) {
			break
		}
		record, fields := i, 0
		for range 2 {
			if i < len(records) && records[i] == abi.NilByte {
				i++
				continue
			}
			var n int
			if dst, i, n, err = appendFields(dst, records, i); err != nil {
				return nil, 0, refuseFirst(records[record:], err)
			}
			fields += n
		}
		if fields == 0 {
			dst = append(dst, '\n')
			continue
		}
		dst[len(dst)-1] = '\n'
		tabs += fields - 1
	}
	text := dst[start:]
	if bytes.Count(text, []byte{'\n'}) != lines || bytes.IndexByte(text, '\r') >= 0 ||
		tabs > 0 && bytes.Count(text, []byte{'\t'}) != tabs {
		if _, _, err := eachRecord(checkFraming)(nil, records); err != nil {
			return nil, 0, err
		}
	}
	return dst, lines, nil
}

var (
	errLineBreak = errors.New("it holds a line break, which text output would turn into another record; --format csv, jsonl or msgpack can hold it")
	errTab       = errors.New("it holds a tab before its last field, which text output would turn into another field; --format csv, jsonl or msgpack can hold it")
	errExtension = errors.New("it holds a MessagePack extension, which only --format msgpack can hold")
)

// checkFraming allows tabs in a line's last field, since they shift no other.
func checkFraming(_, key, value []byte) ([]byte, error) {
	if value[0] == abi.NilByte {
		value = nil
	}
	tabbed := false
	for _, side := range [...][]byte{key, value} {
		for i := 0; i < len(side); {
			if tabbed {
				return nil, errTab
			}
			switch h, next := abi.ReadHead(side, i); h.Kind {
			case abi.KindString:
				i = next + int(h.N)
				s := side[next:i]
				if bytes.IndexByte(s, '\n') >= 0 || bytes.IndexByte(s, '\r') >= 0 {
					return nil, errLineBreak
				}
				tabbed = bytes.IndexByte(s, '\t') >= 0
			case abi.KindArray:
				i = next
			default:
				i = abi.Skip(side, i)
			}
		}
	}
	return nil, nil
}

// appendFields appends the value at i with its arrays flattened and a tab after each field.
func appendFields(dst, b []byte, i int) (_ []byte, next, fields int, err error) {
	for pending := uint64(1); pending > 0; pending-- {
		h, body := abi.ReadHead(b, i)
		switch {
		case body == abi.Invalid:
			return nil, 0, 0, abi.ErrMalformed
		case h.Kind == abi.KindArray && h.N > 0:
			pending += h.N
			i = body
			continue
		case h.Kind == abi.KindString:
			i = body + int(h.N)
			dst = append(dst, b[body:i]...)
		case h.Kind >= abi.KindMap:
			if dst, i, err = appendJSON(dst, b, i, &anyField, 0); err != nil {
				return nil, 0, 0, err
			}
		default:
			dst, i = appendScalar(dst, h, b[i]), body
		}
		dst = append(dst, '\t')
		fields++
	}
	return dst, i, fields, nil
}

// appendScalar appends a bool or a number whose first byte was lead, and nothing for anything else.
func appendScalar(dst []byte, h abi.Head, lead byte) []byte {
	switch h.Kind {
	case abi.KindBool:
		return strconv.AppendBool(dst, h.N == 1)
	case abi.KindInt:
		return strconv.AppendInt(dst, int64(h.N), 10)
	case abi.KindUint:
		return strconv.AppendUint(dst, h.N, 10)
	case abi.KindFloat:
		const float32Byte = 0xca
		if lead == float32Byte {
			return appendFloat(dst, math.Float64frombits(h.N), 32)
		}
		return appendFloat(dst, math.Float64frombits(h.N), 64)
	}
	return dst
}

// appendFloat appends the shortest digits that read back as f, and that do not read as an integer.
func appendFloat(dst []byte, f float64, size int) []byte {
	switch abs := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case math.IsNaN(f) || abs >= 1e21 || abs != 0 && abs < 1e-6:
		return strconv.AppendFloat(dst, f, 'e', -1, size)
	}
	start := len(dst)
	if dst = strconv.AppendFloat(dst, f, 'f', -1, size); !slices.Contains(dst[start:], '.') {
		dst = append(dst, ".0"...)
	}
	return dst
}
