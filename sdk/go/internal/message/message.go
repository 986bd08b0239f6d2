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
			h, i := abi.ReadHead(v, 0)
			for range h.N {
				t.Sides = append(t.Sides, readSide(v[i:]))
				i = abi.Skip(v, i)
			}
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

// object builds a map, leaving out empty values.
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

// AppendReport encodes a report.
func AppendReport(b []byte, r *abi.Report) []byte {
	o := new(object).raw("counters", list(r.Counters, func(c *abi.Count) []byte {
		return new(object).text("group", c.Group).text("name", c.Name).number("add", c.Add).end()
	}))
	if r.Manifest != nil {
		o.raw("manifest", encodeManifest(r.Manifest))
	}
	o.number("folded", r.Folded).text("status", r.Status).text("log", r.Log)
	return append(b, o.text("bad", r.Bad).text("panic", r.Panic).flag("done", r.Done).end()...)
}

func encodeManifest(m *abi.Manifest) []byte {
	o := new(object).text("about", m.About).raw("requires", list(m.Requires, encodeText))
	o.raw("params", list(m.Params, func(p *abi.Param) []byte {
		return new(object).text("name", p.Name).text("type", string(p.Type)).raw("default", p.Default).
			text("help", p.Help).end()
	}))
	o.raw("files", list(m.Files, func(f *abi.File) []byte {
		return new(object).text("name", f.Name).text("help", f.Help).end()
	}))
	return o.raw("inputs", list(m.Inputs, encodeInput)).raw("stages", list(m.Stages, encodeStage)).
		raw("output", encodeOutput(&m.Output)).raw("named", list(m.Named, encodeOutput)).end()
}

func encodeInput(in *abi.Input) []byte {
	return new(object).text("name", in.Name).text("format", in.Format).text("delimiter", in.Delimiter).
		text("separator", in.Separator).flag("no_header", in.NoHeader).raw("columns", list(in.Columns, encodeField)).
		number("lines", in.Lines).number("length", int64(in.Length)).number("first", in.First).
		number("last", in.Last).flag("unsplit", in.Unsplit).end()
}

func encodeField(f *abi.Field) []byte {
	return new(object).text("name", f.Name).text("type", string(f.Type)).flag("optional", f.Optional).
		number("scale", int64(f.Scale)).raw("fields", list(f.Fields, encodeField)).end()
}

func encodeOutput(out *abi.Output) []byte {
	return new(object).text("name", out.Name).text("format", out.Format).flag("lazy", out.Lazy).
		raw("key", encodeField(&out.Key)).raw("value", encodeField(&out.Value)).end()
}

func encodeStage(s *abi.Stage) []byte {
	o := new(object).text("name", s.Name).raw("broadcasts", list(s.Broadcasts, encodeText))
	o.raw("sources", list(s.Sources, func(s *abi.Source) []byte {
		return new(object).text("input", s.Input).text("stage", s.Stage).flag("identity", s.Identity).end()
	}))
	if s.Shuffle != nil {
		o.raw("shuffle", encodeShuffle(s.Shuffle))
	}
	if r := s.Repeat; r != nil {
		o.raw("repeat", new(object).number("max", int64(r.Max)).text("group", r.Group).text("counter", r.Counter).end())
	}
	return o.end()
}

func encodeShuffle(s *abi.Shuffle) []byte {
	return new(object).raw("descending", list(s.Descending, func(b *bool) []byte { return abi.AppendBool(nil, *b) })).
		raw("fold", list(s.Fold, func(f *abi.Fold) []byte { return encodeText((*string)(f)) })).
		raw("boundaries", list(s.Boundaries, func(v *abi.Value) []byte { return *v })).
		number("group", int64(s.Group)).flag("combiner", s.Combiner).flag("reducer", s.Reducer).
		text("partitioner", s.Partitioner).number("reducers", int64(s.Reducers)).end()
}
