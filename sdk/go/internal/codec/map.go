package codec

import (
	"bytes"
	"cmp"
	"errors"
	"reflect"
	"slices"
	"unsafe"

	"wasmr/abi"
)

// appendMap writes entries in the order of their keys, since Go's own order differs from run to run.
func (t *Type) appendMap(b []byte, p unsafe.Pointer) []byte {
	// The copy keeps p from escaping, which would put every emitted record on the heap.
	held := *(*unsafe.Pointer)(p)
	m := reflect.NewAt(t.goType, unsafe.Pointer(&held)).Elem()
	key, value := reflect.New(t.goType.Key()), reflect.New(t.goType.Elem())
	entries := make([][]byte, 0, m.Len())
	var encoded []byte
	for entry := m.MapRange(); entry.Next(); {
		key.Elem().SetIterKey(entry)
		value.Elem().SetIterValue(entry)
		start := len(encoded)
		encoded = t.fields[0].Append(encoded, key.UnsafePointer())
		encoded = t.fields[1].Append(encoded, value.UnsafePointer())
		entries = append(entries, encoded[start:])
	}
	slices.SortFunc(entries, compareEntries)
	b = abi.AppendMap(b, len(entries))
	for _, entry := range entries {
		b = append(b, entry...)
	}
	return b
}

// compareEntries orders strings and integers by value, and other keys by their encoding.
func compareEntries(a, b []byte) int {
	headA, startA := abi.ReadHead(a, 0)
	headB, startB := abi.ReadHead(b, 0)
	order := cmp.Compare(headA.Kind, headB.Kind)
	switch {
	case order != 0:
	case headA.Kind == abi.KindString:
		order = bytes.Compare(a[startA:][:headA.N], b[startB:][:headB.N])
	case headA.Kind == abi.KindInt:
		order = cmp.Compare(int64(headA.N), int64(headB.N))
	}
	if order == 0 {
		return bytes.Compare(a, b)
	}
	return order
}

// decodeMap reads the n entries that start at b[i].
func (t *Type) decodeMap(b []byte, i int, p unsafe.Pointer, n int) (int, error) {
	m := reflect.MakeMapWithSize(t.goType, min(n, len(b)-i))
	key, value := reflect.New(t.goType.Key()), reflect.New(t.goType.Elem())
	for range n {
		var err error
		if i, err = t.fields[0].Decode(b, i, key.UnsafePointer()); err != nil {
			return i, err
		}
		if i, err = t.fields[1].Decode(b, i, value.UnsafePointer()); err != nil {
			return i, err
		}
		m.SetMapIndex(key.Elem(), value.Elem())
	}
	if m.Len() != n {
		return i, errors.New("a key appears twice, which a " + t.goType.String() + " cannot hold")
	}
	*(*unsafe.Pointer)(p) = m.UnsafePointer()
	return i, nil
}
