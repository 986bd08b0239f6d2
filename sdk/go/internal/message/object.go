package message

import "wasmr/abi"

// object builds a map, leaving out empty values. Its methods are not inlined, which keeps plugins small.
type object struct {
	body    []byte
	entries int
}

//go:noinline
func (o *object) raw(key string, value []byte) *object {
	if len(value) > 0 {
		o.body = append(abi.AppendString(o.body, key), value...)
		o.entries++
	}
	return o
}

//go:noinline
func (o *object) text(key, value string) *object {
	if value == "" {
		return o
	}
	return o.raw(key, encodeText(&value))
}

//go:noinline
func (o *object) number(key string, value int64) *object {
	if value == 0 {
		return o
	}
	return o.raw(key, abi.AppendInt(nil, value))
}

//go:noinline
func (o *object) flag(key string, value bool) *object {
	if !value {
		return o
	}
	return o.raw(key, abi.AppendBool(nil, true))
}

//go:noinline
func (o *object) end() []byte { return append(abi.AppendMap(nil, o.entries), o.body...) }

//go:noinline
func list[T any](items []T, encode func(*T) []byte) []byte {
	if len(items) == 0 {
		return nil
	}
	b := abi.AppendArray(nil, len(items))
	for i := range items {
		b = append(b, encode(&items[i])...)
	}
	return b
}

func encodeText(s *string) []byte { return abi.AppendString(nil, *s) }

func encodeValue(v *abi.Value) []byte { return *v }
