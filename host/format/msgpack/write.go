package msgpack

import (
	"fmt"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format"
	"wasmr/host/format/table"
)

func init() {
	format.RegisterWriter(abi.FormatMsgpack, format.Writer{New: newEncoder, Streams: true, Described: true})
}

// newEncoder writes a record as the array [key, value]. It tags dates, times and decimals, so that
// they keep their types on stdout too, where there is no schema.
func newEncoder(out abi.Output, _ format.WriteOptions) (*format.Encoder, error) {
	if !logical.Contains(&out.Key, logical.IsCounted) && !logical.Contains(&out.Value, logical.IsCounted) {
		return &format.Encoder{Encode: table.EachRecord(appendPair)}, nil
	}
	var tagged []byte
	appendTagged := func(dst, key, value []byte) (_ []byte, err error) {
		tagged, _, err = logical.Tag(tagged[:0], &out.Key, key, 0)
		keySize := len(tagged)
		if err == nil {
			tagged, _, err = logical.Tag(tagged, &out.Value, value, 0)
		}
		if err != nil {
			return nil, fmt.Errorf("it holds a value that %w", err)
		}
		return appendPair(dst, tagged[:keySize], tagged[keySize:])
	}
	return &format.Encoder{Encode: table.EachRecord(appendTagged)}, nil
}

func appendPair(dst, key, value []byte) ([]byte, error) {
	start := len(dst)
	dst = append(append(append(dst, abi.PairByte), key...), value...)
	// Each level of nesting takes a byte, so a short pair cannot be too deep.
	if len(dst)-start > abi.MaxDepth && abi.Check(dst[start:]) != nil {
		return nil, table.ErrTooDeep
	}
	return dst, nil
}
