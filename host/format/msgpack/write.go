package msgpack

import (
	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format"
	"wasmr/host/format/table"
)

func init() {
	format.RegisterWriter(abi.FormatMsgpack, format.Writer{New: newEncoder, Streams: true, Described: true})
}

// A pairWriter writes a record as the array [key, value]. It tags dates, times and decimals, so that
// they keep their types on stdout too, where there is no schema.
type pairWriter struct {
	sides  [2]abi.Field
	tagged [2]bool
}

func newEncoder(out abi.Output, _ format.WriteOptions) (*format.Encoder, error) {
	w := &pairWriter{sides: [2]abi.Field{out.Key, out.Value}}
	for side := range w.sides {
		w.tagged[side] = logical.Contains(&w.sides[side], logical.IsCounted)
	}
	return &format.Encoder{Encode: table.EachRecord(w.appendPair)}, nil
}

func (w *pairWriter) appendPair(dst, key, value []byte) (_ []byte, err error) {
	start := len(dst)
	dst = append(dst, abi.PairByte)
	for side, b := range [...][]byte{key, value} {
		if !w.tagged[side] {
			dst = append(dst, b...)
			continue
		}
		dst, _, err = logical.Tag(dst, &w.sides[side], b, 0)
		if err != nil {
			return nil, table.RefuseValue(err)
		}
	}
	// Each level of nesting takes a byte, so a short pair cannot be too deep.
	if len(dst)-start > abi.MaxDepth && abi.Check(dst[start:]) != nil {
		return nil, table.ErrTooDeep
	}
	return dst, nil
}
