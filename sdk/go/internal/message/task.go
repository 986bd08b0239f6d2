// Package message reads a task and writes a report. A general MessagePack library would double the
// size of a plugin, and so its start-up time.
package message

import "wasmr/abi"

// ReadTask decodes a task, which the host has made well-formed.
func ReadTask(b []byte) abi.Task {
	t := abi.Task{Params: map[string]abi.Value{}}
	EachEntry(b, func(key string, v []byte) {
		switch key {
		case "step":
			t.Role = abi.Role(Text(v))
		case "stage":
			t.Stage = int(Number(v))
		case "source":
			t.Source = int(Number(v))
		case "round":
			t.Round = int(Number(v))
		case "index":
			t.Index = int(Number(v))
		case "reducers":
			t.Reducers = int(Number(v))
		case "combine":
			t.Combine = Number(v) != 0
		case "memory":
			t.Memory = int64(Number(v))
		case "seed":
			t.Seed = Number(v)
		case "params":
			EachEntry(v, func(name string, value []byte) { t.Params[name] = value })
		case "sides":
			t.Sides = ReadList(v, readSide)
		case "columns":
			t.Columns = map[string][]abi.Field{}
			EachEntry(v, func(input string, fields []byte) { t.Columns[input] = ReadList(fields, readField) })
		}
	})
	return t
}

func readSide(b []byte) (s abi.Side) {
	EachEntry(b, func(key string, v []byte) {
		switch key {
		case "name":
			s.Name = Text(v)
		case "broadcast":
			s.Broadcast = Number(v) != 0
		case "size":
			s.Size = int64(Number(v))
		}
	})
	return s
}

func readField(b []byte) (f abi.Field) {
	EachEntry(b, func(key string, v []byte) {
		switch key {
		case "name":
			f.Name = Text(v)
		case "type":
			f.Type = abi.Type(Text(v))
		case "optional":
			f.Optional = Number(v) != 0
		case "fields":
			f.Fields = ReadList(v, readField)
		case "bits":
			f.Bits = int(Number(v))
		case "scale":
			f.Scale = int(Number(v))
		case "precision":
			f.Precision = int(Number(v))
		case "unit":
			f.Unit = abi.Unit(Text(v))
		case "local":
			f.Local = Number(v) != 0
		case "layout":
			f.Layout = Text(v)
		case "numeric":
			f.Numeric = Number(v) != 0
		case "input":
			f.Input = Text(v)
		}
	})
	return f
}

// ReadList decodes an array, or nil.
func ReadList[T any](b []byte, read func([]byte) T) (items []T) {
	h, i := abi.ReadHead(b, 0)
	for range h.N {
		items = append(items, read(b[i:]))
		i = abi.Skip(b, i)
	}
	return items
}

// EachEntry visits the entries of a map with string keys, or nil.
func EachEntry(b []byte, visit func(key string, value []byte)) {
	h, i := abi.ReadHead(b, 0)
	for range h.N {
		key, start := abi.ReadString(b, i)
		i = abi.Skip(b, start)
		visit(string(key), b[start:i])
	}
}

// Text decodes a string. Anything else is empty.
func Text(b []byte) string {
	s, _ := abi.ReadString(b, 0)
	return string(s)
}

// Number decodes an integer or a bool. Nothing at all is 0.
func Number(b []byte) uint64 {
	h, _ := abi.ReadHead(b, 0)
	return h.N
}

// ReadPosition decodes the answer of the import position.
func ReadPosition(b []byte) (file []byte, offset int64) {
	_, i := abi.ReadHead(b, 0)
	file, i = abi.ReadString(b, i)
	offset, _ = abi.ReadInt(b, i)
	return file, offset
}
