// Package message reads a task and writes a report. A general MessagePack library would double the
// size of a plugin, and so its start-up time.
package message

import "wasmr/abi"

// ReadTask decodes a task, which the host has made well-formed.
func ReadTask(b []byte) abi.Task {
	t := abi.Task{Params: map[string]abi.Value{}}
	eachEntry(b, func(key string, v []byte) {
		switch key {
		case "step":
			t.Step = abi.Step(text(v))
		case "stage":
			t.Stage = int(number(v))
		case "source":
			t.Source = int(number(v))
		case "round":
			t.Round = int(number(v))
		case "index":
			t.Index = int(number(v))
		case "reducers":
			t.Reducers = int(number(v))
		case "combine":
			t.Combine = number(v) != 0
		case "memory":
			t.Memory = int64(number(v))
		case "seed":
			t.Seed = number(v)
		case "params":
			eachEntry(v, func(name string, value []byte) { t.Params[name] = value })
		case "sides":
			t.Sides = readList(v, readSide)
		case "columns":
			t.Columns = map[string][]abi.Field{}
			eachEntry(v, func(input string, fields []byte) { t.Columns[input] = readList(fields, readField) })
		}
	})
	return t
}

func readSide(b []byte) (s abi.Side) {
	eachEntry(b, func(key string, v []byte) {
		switch key {
		case "name":
			s.Name = text(v)
		case "broadcast":
			s.Broadcast = number(v) != 0
		case "size":
			s.Size = int64(number(v))
		}
	})
	return s
}

func readField(b []byte) (f abi.Field) {
	eachEntry(b, func(key string, v []byte) {
		switch key {
		case "name":
			f.Name = text(v)
		case "type":
			f.Type = abi.Type(text(v))
		case "optional":
			f.Optional = number(v) != 0
		case "fields":
			f.Fields = readList(v, readField)
		case "bits":
			f.Bits = int(number(v))
		case "scale":
			f.Scale = int(number(v))
		case "precision":
			f.Precision = int(number(v))
		case "unit":
			f.Unit = abi.Unit(text(v))
		case "local":
			f.Local = number(v) != 0
		case "layout":
			f.Layout = text(v)
		case "input":
			f.Input = text(v)
		}
	})
	return f
}

func readList[T any](b []byte, read func([]byte) T) (items []T) {
	h, i := abi.ReadHead(b, 0)
	for range h.N {
		items = append(items, read(b[i:]))
		i = abi.Skip(b, i)
	}
	return items
}

func eachEntry(b []byte, visit func(key string, value []byte)) {
	h, i := abi.ReadHead(b, 0)
	for range h.N {
		key, start := abi.ReadString(b, i)
		i = abi.Skip(b, start)
		visit(string(key), b[start:i])
	}
}

func text(b []byte) string {
	s, _ := abi.ReadString(b, 0)
	return string(s)
}

func number(b []byte) uint64 {
	h, _ := abi.ReadHead(b, 0)
	return h.N
}
